import {
  grantListSchema,
  type GrantPage,
  LIMITS,
  type Provenance,
  roleListSchema,
  type RolePage,
  type RoleQuery,
  validate,
} from '#api';
import { FactCache } from '#cache';
import {
  type ApiKey,
  granteeOf,
  listGrants,
  listRoles,
  type PageOf,
  type Paging,
  requireWithin,
  roleKey,
  tenantOf,
} from '#core';
import { unnamed } from '../pseudonyms/reading.js';
import { Cursors } from './cursor.js';
import { Reads, type Scan } from './reads.js';

/** Grants and roles as they were made, for the screens that edit them. `Lists` has what they allow. */
export class GrantLists {
  constructor(
    private readonly reads: Reads,
    private readonly cache: FactCache,
    private readonly cursorKey: Buffer,
  ) {}

  grantPage(caller: ApiKey, input: unknown): Promise<GrantPage> {
    const query = validate(grantListSchema, input, 'invalid_request');
    const selection = ['grants', granteeOf(query), Boolean(query.inherited)];
    return this.paged(caller, query, selection, async ({ view, moments }, paging) => {
      const { principal } = await view.read((world) =>
        unnamed(world, { principal: query.principal ?? undefined }),
      );
      const under = query.under ?? (query.resource == null ? caller.under : undefined);
      return listGrants(
        view,
        { ...query, principal, under, tenant: tenantOf(caller) },
        paging,
        moments.present.time,
      );
    });
  }

  rolePage(caller: ApiKey, input: unknown): Promise<RolePage> {
    const query = validate(roleListSchema, input, 'invalid_request');
    return this.paged(caller, query, ['roles'], ({ view }, paging) =>
      listRoles(view, { ...query, tenant: tenantOf(caller) }, paging),
    );
  }

  private async paged<Item extends { role: string }>(
    caller: ApiKey,
    { resource, under, role, limit, cursor, waitForFeed, maxStaleMs }: RoleQuery,
    selection: readonly unknown[],
    list: (scan: Scan, paging: Paging) => Promise<PageOf<Item>>,
  ): Promise<Provenance & { items: Item[]; cursor: string | undefined }> {
    const cursors = new Cursors(this.cursorKey, 'cursor', [...selection, resource, under, role]);
    const paging = { limit: limit ?? LIMITS.defaultListPage, after: cursors.read(cursor) };
    // The page is about anyone's access, which naming a verb says.
    const consistency = this.reads.consistencyOf({ waitForFeed, maxStaleMs, verb: '' });
    const { value, ...provenance } = await this.reads.scan(caller, consistency, async (scan) => {
      await scan.view.read((world) => requireWithin(world, caller, { resource, under }));
      return list(scan, paging);
    });
    // A name's record has every tenant's definition of it. A scan keeps nothing, and would load that for each page.
    await this.cache.read((world) => value.items.map((item) => world(roleKey(item.role))));
    return { ...provenance, items: value.items, cursor: cursors.write(value.after) };
  }
}
