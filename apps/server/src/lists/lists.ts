import { Injectable } from '@nestjs/common';
import {
  type Account,
  accountOf,
  ANYONE,
  type ApiKey,
  decideIntent,
  type Decision,
  type Delegation,
  type Flaw,
  flawOf,
  isFlaw,
  listPrincipals,
  listResources,
  listVerbs,
  type Page,
  type Paging,
  principalKey,
  type PrincipalQuery,
  type ResourceQuery,
  type VerbQuery,
  type World,
} from '#core';
import { Store } from '#store';
import { AuditLog } from '../audit/audit-log.js';
import { type Proven, Reads } from '../reads/reads.js';
import type { Freshness } from '../reads/requests.js';
import { Surveys } from '../reads/surveys.js';
import { Cursors } from './cursor.js';

export interface Listing extends Page {
  readonly everyone?: boolean;
  /** Why the delegation does not stand. The page is then empty. */
  readonly flaw?: Flaw | 'approval_required';
}

/** The three lists, for whichever API asked. */
@Injectable()
export class Lists {
  constructor(
    private readonly reads: Reads,
    private readonly surveys: Surveys,
    private readonly store: Store,
    private readonly auditLog: AuditLog,
  ) {}

  /** `field` is where a request holds one. */
  cursorsOf(field: string, question: unknown): Cursors {
    return new Cursors(this.store.cursorKey, field, question);
  }

  async resources(
    caller: ApiKey,
    query: ResourceQuery & Freshness,
    paging: Paging,
  ): Promise<Proven<Listing>> {
    const { value, ...provenance } = await this.surveys.answer(
      caller,
      this.reads.demandOf(query),
      async (view) => {
        const [intent, account] = await view.read(
          (world) => [decideIntent(world, query), accountOf(world, query)] as const,
        );
        const isUsedUp = intent.allowed && account && (await this.store.ledger.remaining([account]))[0] === 0;
        const decision: Decision = isUsedUp ? { allowed: false, reason: 'approval_required' } : intent;
        const { reason } = decision;
        const listing =
          isFlaw(reason) || reason === 'approval_required'
            ? { items: [], flaw: reason }
            : await listResources(view, query, paging, Date.now());
        return { decision, listing };
      },
    );
    if (this.auditLog.takes(query, value.decision))
      await this.auditLog.record([[query, value.decision]], provenance);
    return { value: value.listing, ...provenance };
  }

  principals(caller: ApiKey, query: PrincipalQuery & Freshness, paging: Paging): Promise<Proven<Listing>> {
    return this.surveys.answer(caller, this.reads.demandOf(query), async (view) => {
      const { reason } = await view.read((world) => decideIntent(world, { ...query, principal: ANYONE }));
      if (isFlaw(reason)) return { items: [], flaw: reason };
      const page = await listPrincipals(view, query, paging, Date.now());
      const accounts = await view.read((world) =>
        page.items.flatMap((principal) => accountOf(world, { ...query, principal }) ?? []),
      );
      return this.withinBudget(page, accounts, 'principal');
    });
  }

  async verbs(caller: ApiKey, query: VerbQuery & Freshness, paging: Paging): Promise<Proven<Listing>> {
    const { value, ...provenance } = await this.reads.answer(caller, this.reads.demandOf(query), (world) => {
      const flaw = query.delegation && flawForEveryVerb(world, query.delegation, query.principal);
      const page: Listing = flaw ? { items: [], flaw } : listVerbs(world, query, paging, Date.now());
      return { page, accounts: page.items.flatMap((verb) => accountOf(world, { ...query, verb }) ?? []) };
    });
    return { value: await this.withinBudget(value.page, value.accounts, 'verb'), ...provenance };
  }

  /** Leaves out the items whose account has nothing left, as their checks would be denied. */
  private async withinBudget(
    page: Listing,
    accounts: readonly Account[],
    item: 'principal' | 'verb',
  ): Promise<Listing> {
    const remaining = await this.store.ledger.remaining(accounts);
    const usedUp = new Set(
      accounts.filter((_, index) => remaining[index] === 0).map((account) => account[item]),
    );
    return { ...page, items: page.items.filter((id) => !usedUp.has(id)) };
  }
}

function flawForEveryVerb(world: World, delegation: Delegation, principal: string): Flaw | undefined {
  return flawOf(world, delegation, world(principalKey(principal)), undefined);
}
