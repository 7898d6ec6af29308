import { Controller } from '@nestjs/common';
import { type ApiKey, type Delegation, describeFlaw, LIMITS, type Paging, SaysoError, validate } from '#core';
import { Caller, callerOf } from '../access/access.guard.js';
import type { Incoming } from '../grpc/incoming.js';
import { questionAsJson, type QuestionMessage } from '../grpc/messages.js';
import { Rpc } from '../grpc/rpc.js';
import { JsonBody } from '../http/body.js';
import { Route } from '../http/route.js';
import type { Proven } from '../reads/reads.js';
import { type Listing, Lists } from './lists.js';
import {
  type PageAnswer,
  pageSchema,
  principalListSchema,
  principalPageSchema,
  resourceListSchema,
  verbListSchema,
} from './schemas.js';

@Controller()
export class ListsController {
  constructor(private readonly lists: Lists) {}

  @Route('POST /v1/list/resources', {
    summary: 'The registered resources on which the principal may do the verb',
    requires: 'check',
    body: resourceListSchema,
    answer: pageSchema,
  })
  listResources(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<PageAnswer> {
    const request = validate(resourceListSchema, body, 'invalid_request');
    const query = { ...request, type: request.type ?? undefined, under: request.under ?? undefined };
    const selection = ['resources', query.principal, query.verb, query.type, query.under];
    return this.paged(request, selection, (paging) => this.lists.resources(caller, query, paging));
  }

  @Route('POST /v1/list/principals', {
    summary: 'The principals who may do the verb on the resource',
    requires: 'check',
    body: principalListSchema,
    answer: principalPageSchema,
  })
  listPrincipals(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<PageAnswer> {
    const query = validate(principalListSchema, body, 'invalid_request');
    const selection = ['principals', query.verb, query.resource, query.parent];
    return this.paged(query, selection, (paging) => this.lists.principals(caller, query, paging));
  }

  @Route('POST /v1/list/verbs', {
    summary: 'The verbs that the principal may do on the resource',
    requires: 'check',
    body: verbListSchema,
    answer: pageSchema,
  })
  listVerbs(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<PageAnswer> {
    const query = validate(verbListSchema, body, 'invalid_request');
    const selection = ['verbs', query.principal, query.resource, query.parent];
    return this.paged(query, selection, (paging) => this.lists.verbs(caller, query, paging));
  }

  @Rpc('ListResources', 'check')
  listResourcesRpc(request: Incoming<QuestionMessage>): Promise<PageAnswer> {
    return this.listResources(callerOf(request), questionAsJson(request.decode()));
  }

  @Rpc('ListPrincipals', 'check')
  listPrincipalsRpc(request: Incoming<QuestionMessage>): Promise<PageAnswer> {
    return this.listPrincipals(callerOf(request), questionAsJson(request.decode()));
  }

  @Rpc('ListVerbs', 'check')
  listVerbsRpc(request: Incoming<QuestionMessage>): Promise<PageAnswer> {
    return this.listVerbs(callerOf(request), questionAsJson(request.decode()));
  }

  /** `selection` leaves out the delegation and the context, since a token or a time may change between pages. */
  private async paged(
    {
      limit,
      cursor,
      delegation,
    }: { limit?: number | null; cursor?: string | null; delegation?: Delegation | null },
    selection: readonly unknown[],
    list: (paging: Paging) => Promise<Proven<Listing>>,
  ): Promise<PageAnswer> {
    const cursors = this.lists.cursorsOf('cursor', selection);
    const { value, ...provenance } = await list({
      limit: limit ?? LIMITS.defaultListPage,
      after: cursors.read(cursor),
    });
    const { items, after, everyone, flaw } = value;
    if (flaw) throw new SaysoError(flaw, describeFlaw(flaw, delegation));
    return { ...provenance, items, cursor: cursors.write(after), everyone: everyone || undefined };
  }
}
