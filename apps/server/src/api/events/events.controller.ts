import { pipeline } from 'node:stream/promises';
import { Controller, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { type CloudEvent, LIMITS, type Receipt, receiptSchema, writeRequestSchema } from '#api';
import { nextTurn } from '#cache';
import type { ApiKey } from '#core';
import { WriteRequests } from '#engine';
import { SqlStore } from '#store';
import { Caller, callerOf, ForTenants } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import type { EventsMessage } from '../../transport/grpc/messages.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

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
    await nextTurn(); // SQLite never yields to checks by itself.
  }
  yield chunk;
}

@Controller()
export class EventsController {
  constructor(
    private readonly requests: WriteRequests,
    private readonly store: SqlStore,
  ) {}

  @ForTenants()
  @Route('POST /v1/events', {
    summary: 'Apply one event or an array of them, all or nothing',
    requires: 'write',
    body: writeRequestSchema,
    answer: receiptSchema,
  })
  sendEvents(@Caller() caller: ApiKey, @JsonBody(LIMITS.eventsBodyBytes) body: unknown): Promise<Receipt> {
    return this.requests.send(caller, body);
  }

  @ForTenants()
  @Rpc('SendEvents', 'write')
  sendEventsRpc(request: Incoming<EventsMessage>): Promise<Receipt> {
    const message = request.decode(LIMITS.eventsBodyBytes);
    return this.requests.send(callerOf(request), { ...message, events: message.events ?? [] });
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
