import { Controller, Param } from '@nestjs/common';
import { z } from 'zod';
import { bypassSchema, type Revised, revisedSchema, validate } from '#api';
import type { ApiKey } from '#core';
import { Overrides } from '#engine';
import { Caller } from '../../transport/common/access.guard.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class OverridesController {
  constructor(private readonly overrides: Overrides) {}

  @Route('PUT /v1/feed/bypass', {
    summary: 'For a while, answer reads even if the feed cannot be proven current',
    requires: 'admin',
    body: bypassSchema,
    answer: revisedSchema.extend({ until: z.iso.datetime() }),
  })
  bypassFeed(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<Revised & { until: string }> {
    return this.overrides.bypass(caller, validate(bypassSchema, body, 'invalid_request').forMs);
  }

  @Route('DELETE /v1/feed/bypass', {
    summary: 'End a bypass early',
    requires: 'admin',
    answer: revisedSchema,
  })
  async endBypass(@Caller() caller: ApiKey): Promise<Revised> {
    return { revision: await this.overrides.endBypass(caller) };
  }

  @Route('DELETE /v1/feed/topics/:topic/gap', {
    summary: 'Accept that records of a topic were lost',
    requires: 'admin',
    answer: revisedSchema,
  })
  async acceptGap(@Caller() caller: ApiKey, @Param('topic') topic: string): Promise<Revised> {
    return { revision: await this.overrides.acceptGap(caller, topic) };
  }

  @Route('DELETE /v1/feed/topics/:topic', {
    summary: 'Stop waiting for a topic that no node consumes any more',
    requires: 'admin',
    answer: revisedSchema,
  })
  async forgetTopic(@Caller() caller: ApiKey, @Param('topic') topic: string): Promise<Revised> {
    return { revision: await this.overrides.forget(caller, topic) };
  }
}
