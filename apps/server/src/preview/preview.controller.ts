import { Controller } from '@nestjs/common';
import { type ApiKey, LIMITS } from '#core';
import { Caller, callerOf } from '../access/access.guard.js';
import type { Incoming } from '../grpc/incoming.js';
import { eventsAsJson, type EventsMessage } from '../grpc/messages.js';
import { Rpc } from '../grpc/rpc.js';
import { JsonBody } from '../http/body.js';
import { Route } from '../http/route.js';
import { Previews } from './previews.js';
import { describedProposalSchema, type PreviewAnswer, previewAnswerSchema } from './schemas.js';

@Controller()
export class PreviewController {
  constructor(private readonly previews: Previews) {}

  @Route('POST /v1/preview', {
    summary: 'Who would gain and lose what by some events or a new policy. It changes nothing',
    requires: 'check',
    body: describedProposalSchema,
    answer: previewAnswerSchema,
  })
  preview(@Caller() caller: ApiKey, @JsonBody(LIMITS.eventsBodyBytes) body: unknown): Promise<PreviewAnswer> {
    return this.previews.preview(caller, body);
  }

  @Rpc('Preview', 'check')
  previewRpc(request: Incoming<EventsMessage>): Promise<PreviewAnswer> {
    const message = request.decode(LIMITS.eventsBodyBytes);
    return this.previews.preview(callerOf(request), {
      ...message,
      events: message.events && eventsAsJson(message),
    });
  }
}
