import { Controller } from '@nestjs/common';
import {
  type Filter,
  filterQuerySchema,
  filterSchema,
  groupListSchema,
  type PageAnswer,
  pageSchema,
  principalListSchema,
  principalPageSchema,
  resourceListSchema,
  verbListSchema,
} from '#api';
import type { ApiKey } from '#core';
import { CHECK_OR_AUDIT, Lists } from '#engine';
import { Caller, callerOf, ForTenants } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { filterAsMessage, questionAsJson, type QuestionMessage } from '../../transport/grpc/messages.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class ListsController {
  constructor(private readonly lists: Lists) {}

  @ForTenants()
  @Route('POST /v1/list/resources', {
    summary: 'The registered resources on which the principal may do the verb',
    requires: CHECK_OR_AUDIT,
    body: resourceListSchema,
    answer: pageSchema,
  })
  listResources(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<PageAnswer> {
    return this.lists.resourcePage(caller, body);
  }

  @ForTenants()
  @Route('POST /v1/list/principals', {
    summary: 'The principals who may do the verb on the resource',
    requires: CHECK_OR_AUDIT,
    body: principalListSchema,
    answer: principalPageSchema,
  })
  listPrincipals(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<PageAnswer> {
    return this.lists.principalPage(caller, body);
  }

  @ForTenants()
  @Route('POST /v1/list/groups', {
    summary: 'The groups that a principal need only be in to do the verb on the resource',
    requires: CHECK_OR_AUDIT,
    body: groupListSchema,
    answer: principalPageSchema,
  })
  listGroups(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<PageAnswer> {
    return this.lists.groupPage(caller, body);
  }

  @ForTenants()
  @Route('POST /v1/list/verbs', {
    summary: 'The verbs that the principal may do on the resource',
    requires: CHECK_OR_AUDIT,
    body: verbListSchema,
    answer: pageSchema,
  })
  listVerbs(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<PageAnswer> {
    return this.lists.verbPage(caller, body);
  }

  @ForTenants()
  @Route('POST /v1/list/filter', {
    summary: 'A filter for the rows of your own table on which the principal may do the verb',
    requires: 'check',
    body: filterQuerySchema,
    answer: filterSchema,
  })
  listFilter(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<Filter> {
    return this.lists.filter(caller, body);
  }

  @ForTenants()
  @Rpc('ListFilter', 'check')
  async listFilterRpc(request: Incoming<QuestionMessage>): Promise<object> {
    return filterAsMessage(await this.listFilter(callerOf(request), questionAsJson(request.decode())));
  }

  @ForTenants()
  @Rpc('ListResources', CHECK_OR_AUDIT)
  listResourcesRpc(request: Incoming<QuestionMessage>): Promise<PageAnswer> {
    return this.listResources(callerOf(request), questionAsJson(request.decode()));
  }

  @ForTenants()
  @Rpc('ListPrincipals', CHECK_OR_AUDIT)
  listPrincipalsRpc(request: Incoming<QuestionMessage>): Promise<PageAnswer> {
    return this.listPrincipals(callerOf(request), questionAsJson(request.decode()));
  }

  @ForTenants()
  @Rpc('ListGroups', CHECK_OR_AUDIT)
  listGroupsRpc(request: Incoming<QuestionMessage>): Promise<PageAnswer> {
    return this.listGroups(callerOf(request), questionAsJson(request.decode()));
  }

  @ForTenants()
  @Rpc('ListVerbs', CHECK_OR_AUDIT)
  listVerbsRpc(request: Incoming<QuestionMessage>): Promise<PageAnswer> {
    return this.listVerbs(callerOf(request), questionAsJson(request.decode()));
  }
}
