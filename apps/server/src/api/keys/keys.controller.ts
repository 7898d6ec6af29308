import { Controller, Param } from '@nestjs/common';
import { z } from 'zod';
import { type KeyItem, keySchema, newKeySchema, type Revised, revisedSchema } from '#api';
import type { ApiKey } from '#core';
import { type KeyDescription, Keys } from '#engine';
import { Caller } from '../../transport/common/access.guard.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class KeysController {
  constructor(private readonly keys: Keys) {}

  @Route('POST /v1/keys', {
    summary: 'Create an API key',
    requires: 'admin',
    body: newKeySchema,
    status: 201,
    answer: keySchema.extend({ key: z.string().describe('The secret. It is not shown again.') }),
  })
  createKey(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<KeyDescription> {
    return this.keys.create(caller, body);
  }

  @Route('GET /v1/keys', {
    summary: 'List API keys',
    requires: 'admin',
    answer: z.object({ items: z.array(keySchema) }),
  })
  async listKeys(): Promise<{ items: KeyItem[] }> {
    return { items: await this.keys.list() };
  }

  @Route('DELETE /v1/keys/:id', { summary: 'Revoke an API key', requires: 'admin', answer: revisedSchema })
  async revokeKey(@Caller() caller: ApiKey, @Param('id') id: string): Promise<Revised> {
    return { revision: String(await this.keys.revoke(caller, id)) };
  }
}
