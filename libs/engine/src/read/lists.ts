import {
  type ConsistencyRequest,
  type Filter,
  filterQuerySchema,
  type Flaw,
  isAboutPast,
  type MomentRequest,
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
  filterOf,
  flawOf,
  type Intent,
  listGroups,
  listPrincipals,
  listResources,
  listVerbs,
  type Page,
  type Paging,
  type PrincipalQuery,
  requireWithin,
  type ResourceQuery,
  tenantOf,
  type VerbQuery,
  type World,
} from '#core';
import { AuditLog } from '../audit/audit-log.js';
import type { Grounds } from '../audit/grounds.js';
import { Budgets } from '../budgets/budgets.js';
import { admitQuestion } from '../keys/access.js';
import type { Clock } from '../ports/clock.js';
import { unnamed } from '../pseudonyms/reading.js';
import { Cursors } from './cursor.js';
import { type Proven, Reads, type Scan, type Setting } from './reads.js';

export interface ListPage extends Page {
  readonly everyone?: boolean;
  /** Why the delegation does not stand. The page is then empty. */
  readonly flaw?: Flaw | 'approval_required';
}

interface Search<Query> extends Pick<ListPage, 'flaw'> {
  readonly query: Query;
  readonly audited: [Grounds, Decision][];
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
    admitQuestion(caller, input);
    const request = parseAt(resourceListSchema, input, this.clock.now());
    const query = { ...request, type: request.type ?? undefined, under: request.under ?? caller.under };
    const selection = ['resources', query.principal, query.verb, query.type, query.under];
    return this.paged(request, selection, (paging) => this.resources(caller, query, paging));
  }

  principalPage(caller: ApiKey, input: unknown): Promise<PageAnswer> {
    admitQuestion(caller, input);
    const query = parseAt(principalListSchema, input, this.clock.now());
    const selection = ['principals', query.verb, query.resource, query.parent];
    return this.paged(query, selection, (paging) => this.principals(caller, query, paging));
  }

  groupPage(caller: ApiKey, input: unknown): Promise<PageAnswer> {
    admitQuestion(caller, input);
    const query = validate(groupListSchema, input, 'invalid_request');
    return this.paged(query, ['groups', query.verb, query.resource, query.parent], (paging) =>
      this.reads.scanAt(caller, query, ({ view, now }) =>
        listGroups(view, { ...query, tenant: tenantOf(caller) }, paging, now),
      ),
    );
  }

  verbPage(caller: ApiKey, input: unknown): Promise<PageAnswer> {
    admitQuestion(caller, input);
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
    asked: ResourceQuery & ConsistencyRequest & MomentRequest,
    paging: Paging,
  ): Promise<Proven<ListPage>> {
    const { value, ...provenance } = await this.reads.scanAt(caller, asked, async (setting) => {
      const search = await this.search(setting, asked);
      const { query, flaw } = search;
      return {
        search,
        page: flaw ? { items: [], flaw } : await listResources(setting.view, query, paging, setting.now),
      };
    });
    await this.audit.record(value.search.audited, provenance);
    return { value: value.page, ...provenance };
  }

  async filter(caller: ApiKey, input: unknown): Promise<Filter> {
    const asked = parseAt(filterQuerySchema, input, this.clock.now());
    const consistency = this.reads.consistencyOf(asked);
    const confined = { under: asked.under ?? caller.under, tenant: tenantOf(caller) };
    const work = async ({ view, moments }: Scan): Promise<Search<unknown> & Pick<Filter, 'clauses'>> => {
      const now = moments.present.time;
      await view.read((world) => requireWithin(world, caller, asked));
      const search = await this.search({ view, now, isPast: false }, asked);
      return {
        ...search,
        clauses: search.flaw ? [] : await filterOf(view, { ...search.query, ...confined }, now),
      };
    };
    // Each page of a table asks again, and goes through the same parents.
    const { value, ...provenance } = await this.reads.scan(caller, consistency, work, () => true);
    await this.audit.record(value.audited, provenance);
    if (value.flaw) throw new SaysoError(value.flaw, describeFlaw(value.flaw, asked.delegation));
    return { ...provenance, clauses: value.clauses };
  }

  principals(
    caller: ApiKey,
    asked: PrincipalQuery & ConsistencyRequest & MomentRequest,
    paging: Paging,
  ): Promise<Proven<ListPage>> {
    return this.reads.scanAt(caller, asked, async ({ view, now, isPast }) => {
      const query = await view.read((world) => unnamed(world, asked));
      const { reason } = await view.read((world) =>
        decideIntent(world, { ...query, principal: ANYONE }, now),
      );
      // A started run is one principal's, whom the checks will find.
      if (isFlaw(reason) && reason !== 'run_mismatch') return { items: [], flaw: reason };
      const page = await listPrincipals(view, { ...query, tenant: tenantOf(caller) }, paging, now);
      if (isPast) return page;
      const accounts = await view.read((world) =>
        page.items.flatMap((principal) => accountOf(world, { ...query, principal }) ?? []),
      );
      return this.withinBudget(page, accounts, 'principal');
    });
  }

  async verbs(
    caller: ApiKey,
    asked: VerbQuery & ConsistencyRequest & MomentRequest,
    paging: Paging,
  ): Promise<Proven<ListPage>> {
    const pageAt = (world: World, now: number): { page: ListPage; accounts: Account[] } => {
      requireWithin(world, caller, asked);
      const query = unnamed(world, asked);
      const flaw = query.delegation && flawOf(world, query.delegation, query, now);
      const page: ListPage = flaw ? { items: [], flaw } : listVerbs(world, query, paging, now);
      return { page, accounts: page.items.flatMap((verb) => accountOf(world, { ...query, verb }) ?? []) };
    };
    if (isAboutPast(asked))
      return this.reads.scanAt(caller, asked, ({ view, now }) =>
        view.read((world) => pageAt(world, now).page),
      );
    const { value, ...provenance } = await this.reads.answer(
      caller,
      this.reads.consistencyOf(asked),
      (world) => pageAt(world, this.clock.now()),
    );
    return { value: await this.withinBudget(value.page, value.accounts, 'verb'), ...provenance };
  }

  /** A search for resources is judged, and audited, as one decision without a resource. */
  private async search<Query extends Intent>(
    { view, now, isPast }: Setting,
    asked: Query,
  ): Promise<Search<Query>> {
    const [query, intent, account, grounds] = await view.read((world) => {
      const query = unnamed(world, asked);
      const grounds = isPast ? undefined : this.audit.groundsOf(world, query, now);
      return [query, decideIntent(world, query, now), !isPast && accountOf(world, query), grounds] as const;
    });
    const isUsedUp = intent.allowed && account && (await this.budgets.usedUpAmong([account])).length > 0;
    const decision: Decision = isUsedUp ? { allowed: false, reason: 'approval_required' } : intent;
    const { reason } = decision;
    const flaw = isFlaw(reason) || reason === 'approval_required' ? reason : undefined;
    return { query, flaw, audited: grounds ? [[grounds, decision]] : [] };
  }

  /** `selection` leaves out the delegation and the context, since a token or a time may change between pages. */
  private async paged(
    request: MomentRequest & {
      limit?: number | null;
      cursor?: string | null;
      delegation?: Delegation | null;
    },
    selection: readonly unknown[],
    list: (paging: Paging) => Promise<Proven<ListPage>>,
  ): Promise<PageAnswer> {
    const { limit, cursor, delegation, at, atRevision } = request;
    const cursors = this.cursorsOf(
      'cursor',
      isAboutPast(request) ? [selection, at ?? atRevision] : selection,
    );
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
