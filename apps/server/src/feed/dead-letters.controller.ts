import { Controller, Param, Query } from '@nestjs/common';
import { z } from 'zod';
import { type ApiKey, formatMilliseconds, idSchema, validate } from '#core';
import type { DeadLetter } from '#store';
import { Caller } from '../access/access.guard.js';
import { type Revised, revisedSchema, Route } from '../http/route.js';
import type { Receipt } from '../ingest/receipt.js';
import { receiptSchema } from '../ingest/schemas.js';
import { DeadLetters } from './dead-letters.js';

const pageSchema = z.strictObject({
  limit: z.coerce.number().int().min(1).max(100).default(20),
  cursor: idSchema.optional(),
});

const bytesSchema = z.base64().nullable();

const letterSchema = z.object({
  id: z.string(),
  refusedAt: z.iso.datetime(),
  reason: z.string(),
  holds: z
    .union([z.literal('anyone'), z.array(z.string()).readonly()])
    .describe('The principals whose reads it holds until it is closed.'),
  topic: z.string(),
  partition: z.int(),
  offset: z.int(),
  timestamp: z.iso.datetime(),
  key: bytesSchema,
  value: bytesSchema,
  headers: z.record(z.string(), bytesSchema),
});

const lettersSchema = z.object({ items: z.array(letterSchema), cursor: z.string().optional() });

const base64 = (bytes: Buffer | null): string | null => bytes?.toString('base64') ?? null;

function describe({ id, refusedAt, reason, holds, record }: DeadLetter): z.infer<typeof letterSchema> {
  return {
    ...{ id, refusedAt: formatMilliseconds(refusedAt), reason, holds, ...record },
    timestamp: formatMilliseconds(record.timestamp),
    key: base64(record.key),
    value: base64(record.value),
    headers: Object.fromEntries(Object.entries(record.headers).map(([name, bytes]) => [name, base64(bytes)])),
  };
}

const checked = (id: string): string => validate(idSchema, id, 'invalid_request', ['id']);

@Controller()
export class DeadLettersController {
  constructor(private readonly deadLetters: DeadLetters) {}

  @Route('GET /v1/dead-letters', {
    summary: 'The Kafka records that were refused, oldest first',
    requires: 'admin',
    query: pageSchema,
    answer: lettersSchema,
  })
  async listDeadLetters(@Query() query: unknown): Promise<z.infer<typeof lettersSchema>> {
    const page = validate(pageSchema, query, 'invalid_request');
    const { letters, cursor } = await this.deadLetters.list(page.limit, page.cursor);
    return { items: letters.map(describe), cursor };
  }

  @Route('POST /v1/dead-letters/:id/retry', {
    summary: "Read a dead letter again, with this node's mapper, and apply it",
    requires: 'admin',
    answer: receiptSchema,
  })
  retryDeadLetter(@Caller() caller: ApiKey, @Param('id') id: string): Promise<Receipt> {
    return this.deadLetters.retry(caller, checked(id));
  }

  @Route('DELETE /v1/dead-letters/:id', {
    summary: 'Drop a dead letter',
    requires: 'admin',
    answer: revisedSchema,
  })
  async dropDeadLetter(@Caller() caller: ApiKey, @Param('id') id: string): Promise<Revised> {
    return { revision: String(await this.deadLetters.drop(caller, checked(id))) };
  }
}
