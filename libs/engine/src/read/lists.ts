import {
  type ConsistencyRequest,
  type Flaw,
  groupListSchema,
  isFlaw,
  LIMITS,
  type PageAnswer,
  parseAt,
  principalListSchema,
  resourceListSchema,
  SaysoError,
  validate,
  verbListSchema,
} from '#api';
import {
  type Account,
  accountOf,
  ANYONE,
  type ApiKey,
  decideIntent,
  type Decision,
  type Delegation,
  describeFlaw,
  flawOf,
  listGroups,
  listPrincipals,
  listResources,
  listVerbs,
  type Page,
  type Paging,
  type PrincipalQuery,
  type ResourceQuery,
  type VerbQuery,
} from '#core';
import { AuditLog } from '../audit/audit-log.js';
import { Budgets } from '../budgets/budgets.js';
import type { Clock } from '../ports/clock.js';
import { Cursors } from './cursor.js';
import { type Proven, Reads } from './reads.js';

export interface ListPage extends Page {
  readonly everyone?: boolean;
  /** Why the delegation does not stand. The page is then empty. */
  readonly flaw?: Flaw | 'approval_required';
}

/** The lists, a page at a time. The methods that end in `Page` take and give them as they cross the wire. */
export class Lists {
  constructor(
    private readonly reads: Reads,
    private readonly budgets: Budgets,
    private readonly audit: AuditLog,
    private readonly cursorKey: Buffer,
    private readonly clock: Clock,
  ) {}

  resourcePage(caller: ApiKey, input: unknown): Promise<PageAnswer> {
    const request = parseAt(resourceListSchema, input, this.clock.now());
    const query = { ...request, type: request.type ?? undefined, under: request.under ?? undefined };
    const selection = ['resources', query.principal, query.verb, query.type, query.under];
    return this.paged(request, selection, (paging) => this.resources(caller, query, paging));
  }

  principalPage(caller: ApiKey, input: unknown): Promise<PageAnswer> {
    const query = parseAt(principalListSchema, input, this.clock.now());
    const selection = ['principals', query.verb, query.resource, query.parent];
    return this.paged(query, selection, (paging) => this.principals(caller, query, paging));
  }

  groupPage(caller: ApiKey, input: unknown): Promise<PageAnswer> {
    const query = validate(groupListSchema, input, 'invalid_request');
    return this.paged(query, ['groups', query.verb, query.resource, query.parent], (paging) =>
      this.reads.scan(caller, this.reads.consistencyOf(query), ({ view }) =>
        listGroups(view, query, paging, this.clock.now()),
      ),
    );
  }

  verbPage(caller: ApiKey, input: unknown): Promise<PageAnswer> {
    const query = parseAt(verbListSchema, input, this.clock.now());
    const selection = ['verbs', query.principal, query.resource, query.parent];
    return this.paged(query, selection, (paging) => this.verbs(caller, query, paging));
  }

  /** `field` is where a request holds one. */
  cursorsOf(field: string, question: unknown): Cursors {
    return new Cursors(this.cursorKey, field, question);
  }

  async resources(
    caller: ApiKey,
    query: ResourceQuery & ConsistencyRequest,
    paging: Paging,
  ): Promise<Proven<ListPage>> {
    const { value, ...provenance } = await this.reads.scan(
      caller,
      this.reads.consistencyOf(query),
      async ({ view }) => {
        const [intent, account] = await view.read(
          (world) => [decideIntent(world, query, this.clock.now()), accountOf(world, query)] as const,
        );
        const isUsedUp = intent.allowed && account && (await this.budgets.usedUpAmong([account])).length > 0;
        const decision: Decision = isUsedUp ? { allowed: false, reason: 'approval_required' } : intent;
        const { reason } = decision;
        const listing =
          isFlaw(reason) || reason === 'approval_required'
            ? { items: [], flaw: reason }
            : await listResources(view, query, paging, this.clock.now());
        return { decision, listing };
      },
    );
    if (this.audit.takes(query, value.decision))
      await this.audit.record([[query, value.decision]], provenance);
    return { value: value.listing, ...provenance };
  }

  principals(
    caller: ApiKey,
    query: PrincipalQuery & ConsistencyRequest,
    paging: Paging,
  ): Promise<Proven<ListPage>> {
    return this.reads.scan(caller, this.reads.consistencyOf(query), async ({ view }) => {
      const { reason } = await view.read((world) =>
        decideIntent(world, { ...query, principal: ANYONE }, this.clock.now()),
      );
      // A started run is one principal's, whom the checks will find.
      if (isFlaw(reason) && reason !== 'run_mismatch') return { items: [], flaw: reason };
      const page = await listPrincipals(view, query, paging, this.clock.now());
      const accounts = await view.read((world) =>
        page.items.flatMap((principal) => accountOf(world, { ...query, principal }) ?? []),
      );
      return this.withinBudget(page, accounts, 'principal');
    });
  }

  async verbs(
    caller: ApiKey,
    query: VerbQuery & ConsistencyRequest,
    paging: Paging,
  ): Promise<Proven<ListPage>> {
    const { value, ...provenance } = await this.reads.answer(
      caller,
      this.reads.consistencyOf(query),
      (world) => {
        const flaw = query.delegation && flawOf(world, query.delegation, query, this.clock.now());
        const page: ListPage = flaw ? { items: [], flaw } : listVerbs(world, query, paging, this.clock.now());
        return { page, accounts: page.items.flatMap((verb) => accountOf(world, { ...query, verb }) ?? []) };
      },
    );
    return { value: await this.withinBudget(value.page, value.accounts, 'verb'), ...provenance };
  }

  /** `selection` leaves out the delegation and the context, since a token or a time may change between pages. */
  private async paged(
    {
      limit,
      cursor,
      delegation,
    }: { limit?: number | null; cursor?: string | null; delegation?: Delegation | null },
    selection: readonly unknown[],
    list: (paging: Paging) => Promise<Proven<ListPage>>,
  ): Promise<PageAnswer> {
    const cursors = this.cursorsOf('cursor', selection);
    const { value, ...provenance } = await list({
      limit: limit ?? LIMITS.defaultListPage,
      after: cursors.read(cursor),
    });
    const { items, after, everyone, flaw } = value;
    if (flaw) throw new SaysoError(flaw, describeFlaw(flaw, delegation));
    return { ...provenance, items, cursor: cursors.write(after), everyone: everyone || undefined };
  }

  /** Leaves out the items whose account has nothing left, as their checks would be denied. */
  private async withinBudget(
    page: ListPage,
    accounts: readonly Account[],
    item: 'principal' | 'verb',
  ): Promise<ListPage> {
    const usedUp = new Set((await this.budgets.usedUpAmong(accounts)).map((account) => account[item]));
    return { ...page, items: page.items.filter((id) => !usedUp.has(id)) };
  }
}
