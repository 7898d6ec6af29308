import { Controller, Param } from '@nestjs/common';
import { z } from 'zod';
import type { ApiKey } from '#core';
import { JsonBody } from '../http/body.js';
import { type Revised, revisedSchema, Route } from '../http/route.js';
import { Caller } from './access.guard.js';
import { type KeyDescription, Keys, newKeySchema } from './keys.js';

const keySchema = z
  .object({ id: z.string(), ...newKeySchema.shape, createdAt: z.iso.datetime() })
  .omit({ reuseIdPrefix: true });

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
  async listKeys(): Promise<{ items: KeyDescription[] }> {
    return { items: await this.keys.list() };
  }

  @Route('DELETE /v1/keys/:id', { summary: 'Revoke an API key', requires: 'admin', answer: revisedSchema })
  async revokeKey(@Caller() caller: ApiKey, @Param('id') id: string): Promise<Revised> {
    return { revision: String(await this.keys.revoke(caller, id)) };
  }
}
