import { pipeline } from 'node:stream/promises';
import { Controller, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { type ApiKey, type CloudEvent, LIMITS } from '#core';
import { Store } from '#store';
import { Caller, callerOf } from '../access/access.guard.js';
import type { Incoming } from '../grpc/incoming.js';
import { eventsAsJson, type EventsMessage } from '../grpc/messages.js';
import { Rpc } from '../grpc/rpc.js';
import { JsonBody } from '../http/body.js';
import { Route } from '../http/route.js';
import { Ingest } from './ingest.js';
import type { Receipt } from './receipt.js';
import { eventsSchema, receiptSchema } from './schemas.js';

const CHUNK_LENGTH = 64 * 1024;

/** An export holds a snapshot open, so a reader that stops reading loses it. */
const EXPORT_IDLE_MS = 60_000;

async function* asJsonLines(events: AsyncIterable<CloudEvent>): AsyncGenerator<string> {
  let chunk = '';
  for await (const event of events) {
    chunk += `${JSON.stringify(event)}\n`;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
    await new Promise(setImmediate); // SQLite never yields to checks by itself.
  }
  yield chunk;
}

@Controller()
export class EventsController {
  constructor(
    private readonly ingest: Ingest,
    private readonly store: Store,
  ) {}

  @Route('POST /v1/events', {
    summary: 'Apply one event or an array of them, all or nothing',
    requires: 'write',
    body: eventsSchema,
    answer: receiptSchema,
  })
  sendEvents(@Caller() caller: ApiKey, @JsonBody(LIMITS.eventsBodyBytes) body: unknown): Promise<Receipt> {
    return this.ingest.send(caller, body);
  }

  @Rpc('SendEvents', 'write')
  sendEventsRpc(request: Incoming<EventsMessage>): Promise<Receipt> {
    return this.ingest.send(callerOf(request), eventsAsJson(request.decode(LIMITS.eventsBodyBytes)));
  }

  @Route('GET /v1/empty', {
    summary: 'Whether no event has left a fact yet. The policy and keys do not count',
    requires: 'write',
    answer: z.object({ empty: z.boolean() }),
  })
  async isEmpty(): Promise<{ empty: boolean }> {
    return { empty: await this.store.isEmpty() };
  }

  @Route('GET /v1/export', {
    summary: 'The policy and every fact as JSON Lines of events, from one snapshot',
    requires: 'admin',
    answer: z.string(),
    gives: ['application/jsonl'],
  })
  async exportEvents(@Res() reply: FastifyReply): Promise<void> {
    await this.store.export(async (events) => {
      const response = reply.hijack().raw.setTimeout(EXPORT_IDLE_MS);
      await pipeline(asJsonLines(events), response.writeHead(200, { 'content-type': 'application/jsonl' }));
    });
  }
}
