import { Injectable } from '@nestjs/common';
import {
  ANYONE,
  type ApiKey,
  decideIntent,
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
import { AuditLog } from '../audit/audit-log.js';
import { type Proven, Reads } from '../reads/reads.js';
import type { Freshness } from '../reads/requests.js';
import { Surveys } from '../reads/surveys.js';

export interface Listing extends Page {
  readonly everyone?: boolean;
  /** Why the delegation does not stand. The page is then empty. */
  readonly flaw?: Flaw;
}

/** The three lists, for whichever API asked. */
@Injectable()
export class Lists {
  constructor(
    private readonly reads: Reads,
    private readonly surveys: Surveys,
    private readonly auditLog: AuditLog,
  ) {}

  async resources(
    caller: ApiKey,
    query: ResourceQuery & Freshness,
    paging: Paging,
  ): Promise<Proven<Listing>> {
    const { value, ...provenance } = await this.surveys.answer(
      caller,
      this.reads.demandOf(query),
      async (view) => {
        const decision = await view.read((world) => decideIntent(world, query));
        const listing = isFlaw(decision.reason)
          ? { items: [], flaw: decision.reason }
          : await listResources(view, query, paging, Date.now());
        return { decision, listing };
      },
    );
    if (this.auditLog.takes(query, value.decision))
      this.auditLog.record([[query, value.decision]], provenance);
    return { value: value.listing, ...provenance };
  }

  principals(caller: ApiKey, query: PrincipalQuery & Freshness, paging: Paging): Promise<Proven<Listing>> {
    return this.surveys.answer(caller, this.reads.demandOf(query), async (view) => {
      const { reason } = await view.read((world) => decideIntent(world, { ...query, principal: ANYONE }));
      return isFlaw(reason) ? { items: [], flaw: reason } : listPrincipals(view, query, paging, Date.now());
    });
  }

  verbs(caller: ApiKey, query: VerbQuery & Freshness, paging: Paging): Promise<Proven<Listing>> {
    return this.reads.answer(caller, this.reads.demandOf(query), (world) => {
      const flaw = query.delegation && flawForEveryVerb(world, query.delegation, query.principal);
      return flaw ? { items: [], flaw } : listVerbs(world, query, paging, Date.now());
    });
  }
}

function flawForEveryVerb(world: World, delegation: Delegation, principal: string): Flaw | undefined {
  return flawOf(world, delegation, world(principalKey(principal)), undefined);
}
