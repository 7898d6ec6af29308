import type { Metadata, ServerWritableStream } from '@grpc/grpc-js';
import { Controller, Headers, Inject, Query, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { EMPTY, type Observable } from 'rxjs';
import { z } from 'zod';
import { asServerSentEvent, validate, type WatchMessage, watchSchema } from '#api';
import type { ApiKey } from '#core';
import { type Log, Watches } from '#engine';
import { Caller, callerOf, ForTenants } from '../../transport/common/access.guard.js';
import { problemOf } from '../../transport/common/problems.js';
import { LOG } from '../../transport/common/tokens.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { toStruct } from '../../transport/grpc/struct.js';
import { Route } from '../../transport/http/route.js';

const SSE_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store',
  'x-accel-buffering': 'no',
};

function asGrpcMessage(message: WatchMessage): object {
  if (!('change' in message)) return message;
  const { revision, events } = message.change;
  return { change: { revision, events: events.map((event) => ({ ...event, data: toStruct(event.data) })) } };
}

@Controller()
export class WatchController {
  constructor(
    private readonly watches: Watches,
    @Inject(LOG) private readonly log: Log,
  ) {}

  @ForTenants()
  @Route('GET /v1/watch', {
    summary: 'Each change once, in revision order, and a heartbeat every second',
    requires: 'check',
    query: watchSchema,
    headers: { 'Last-Event-ID': 'Outranks `since`.' },
    answer: z.string(),
    gives: ['text/event-stream'],
  })
  async watch(
    @Caller() caller: ApiKey,
    @Query() query: object,
    @Headers('last-event-id') lastEventId: string | undefined,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    // An EventSource reconnects to the URL that it began with.
    const { since } = validate(
      watchSchema,
      lastEventId ? { ...query, since: lastEventId } : query,
      'invalid_request',
    );
    const response = reply.raw;
    // The status waits for the first message, so that a revision that is gone is still a 410.
    const encode = (message: WatchMessage): string => {
      if (!response.headersSent) reply.hijack().raw.writeHead(200, SSE_HEADERS);
      return asServerSentEvent(message);
    };
    try {
      await this.watches.stream(caller, since, { stream: response, gone: () => response.destroyed, encode });
    } catch (error) {
      if (!response.headersSent) throw error;
      const { code, message: detail } = problemOf(error, this.log);
      if (response.writableLength > 0) response.destroy();
      else response.end(`event: problem\ndata: ${JSON.stringify({ code, detail })}\n\n`);
    }
  }

  /** Writes to the call itself, since Nest would buffer an Observable's messages without limit. */
  @ForTenants()
  @Rpc('Watch', 'check')
  async watchRpc(
    request: Incoming,
    _: Metadata,
    call: ServerWritableStream<object, object>,
  ): Promise<Observable<never>> {
    const { since } = validate(watchSchema, request.decode(), 'invalid_request');
    await this.watches.stream(callerOf(request), since, {
      stream: call,
      gone: () => call.cancelled,
      encode: asGrpcMessage,
    });
    return EMPTY;
  }
}
