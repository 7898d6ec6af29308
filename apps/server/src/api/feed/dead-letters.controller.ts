import { Controller, Param, Query } from '@nestjs/common';
import {
  type DeadLetterItem,
  type DeadLetterPage,
  deadLetterQuerySchema,
  deadLettersSchema,
  formatMilliseconds,
  idSchema,
  type Receipt,
  receiptSchema,
  type Revised,
  revisedSchema,
  validate,
} from '#api';
import type { ApiKey } from '#core';
import { type DeadLetter, DeadLetters } from '#engine';
import { Caller } from '../../transport/common/access.guard.js';
import { Route } from '../../transport/http/route.js';

const base64 = (bytes: Buffer | null): string | null => bytes?.toString('base64') ?? null;

function describe({ id, refusedAt, reason, holds, record }: DeadLetter): DeadLetterItem {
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
    query: deadLetterQuerySchema,
    answer: deadLettersSchema,
  })
  async listDeadLetters(@Query() query: unknown): Promise<DeadLetterPage> {
    const page = validate(deadLetterQuerySchema, query, 'invalid_request');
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
