import { Controller } from '@nestjs/common';
import { type ReviewPage, reviewPageSchema, reviewQuerySchema } from '#api';
import type { ApiKey } from '#core';
import { Reviews } from '#engine';
import { Caller, callerOf } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { grantAsMessage } from '../../transport/grpc/messages.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class ReviewController {
  constructor(private readonly reviews: Reviews) {}

  @Route('POST /v1/review', {
    summary: 'Who holds what on and below a resource. All pages are of one revision',
    requires: 'audit',
    body: reviewQuerySchema,
    answer: reviewPageSchema,
  })
  review(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<ReviewPage> {
    return this.reviews.page(caller, body);
  }

  @Rpc('Review', 'audit')
  async reviewRpc(request: Incoming): Promise<object> {
    const page = await this.review(callerOf(request), request.decode());
    return { ...page, items: page.items.map(grantAsMessage) };
  }
}
