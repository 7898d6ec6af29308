import { Controller } from '@nestjs/common';
import { describedProposalSchema, LIMITS, type PreviewAnswer, previewAnswerSchema } from '#api';
import type { ApiKey } from '#core';
import { Previews } from '#engine';
import { Caller, callerOf } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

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
  previewRpc(request: Incoming): Promise<PreviewAnswer> {
    return this.previews.preview(callerOf(request), request.decode(LIMITS.eventsBodyBytes));
  }
}
