import { Controller, Headers } from '@nestjs/common';
import { z } from 'zod';
import { LIMITS, SaysoError, validate } from '#api';
import type { ApiKey } from '#core';
import { Caller } from '../../transport/common/access.guard.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';
import { Hooks } from './hooks.js';
import { deliverySchema } from './items.js';

const CHALLENGE = 'x-okta-verification-challenge';

@Controller()
export class OktaController {
  constructor(private readonly hooks: Hooks) {}

  @Route('GET /okta/events', {
    summary: "Answer the challenge by which Okta verifies an event hook's address",
    requires: 'write',
    headers: { [CHALLENGE]: 'The value to send back. It is required.' },
    answer: z.object({ verification: z.string() }),
  })
  verifyOktaHook(@Headers(CHALLENGE) verification: string | undefined): { verification: string } {
    if (!verification) throw new SaysoError('invalid_request', `the header ${CHALLENGE} is required`);
    return { verification };
  }

  @Route('POST /okta/events', {
    summary: 'Take a delivery of an Okta event hook',
    requires: 'write',
    body: deliverySchema,
    answer: z.string(),
    gives: [],
  })
  async deliverOktaHook(
    @Caller() caller: ApiKey,
    @JsonBody(LIMITS.batchBodyBytes) body: unknown,
  ): Promise<void> {
    await this.hooks.deliver(caller, validate(deliverySchema, body, 'invalid_request').data.events);
  }
}
