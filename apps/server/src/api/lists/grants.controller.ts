import { Controller } from '@nestjs/common';
import {
  grantListSchema,
  type GrantPage,
  grantPageSchema,
  roleListSchema,
  type RolePage,
  rolePageSchema,
} from '#api';
import type { ApiKey } from '#core';
import { GrantLists } from '#engine';
import { Caller, callerOf, ForTenants } from '../../transport/common/access.guard.js';
import type { Incoming } from '../../transport/grpc/incoming.js';
import { grantAsMessage } from '../../transport/grpc/messages.js';
import { Rpc } from '../../transport/grpc/rpc.js';
import { JsonBody } from '../../transport/http/body.js';
import { Route } from '../../transport/http/route.js';

@Controller()
export class GrantsController {
  constructor(private readonly lists: GrantLists) {}

  @ForTenants()
  @Route('POST /v1/list/grants', {
    summary: 'The grants that stand, by resource, subtree, subject or role',
    requires: 'check',
    body: grantListSchema,
    answer: grantPageSchema,
  })
  listGrants(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<GrantPage> {
    return this.lists.grantPage(caller, body);
  }

  @ForTenants()
  @Route('POST /v1/list/roles', {
    summary: "The policy's roles and the customers', by resource, subtree or name",
    requires: 'check',
    body: roleListSchema,
    answer: rolePageSchema,
  })
  listRoles(@Caller() caller: ApiKey, @JsonBody() body: unknown): Promise<RolePage> {
    return this.lists.rolePage(caller, body);
  }

  @ForTenants()
  @Rpc('ListGrants', 'check')
  async listGrantsRpc(request: Incoming): Promise<object> {
    const page = await this.listGrants(callerOf(request), request.decode());
    return { ...page, items: page.items.map(grantAsMessage) };
  }

  @ForTenants()
  @Rpc('ListRoles', 'check')
  listRolesRpc(request: Incoming): Promise<RolePage> {
    return this.listRoles(callerOf(request), request.decode());
  }
}
