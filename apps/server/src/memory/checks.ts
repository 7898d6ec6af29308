import {
  accountOf,
  decide,
  decideIntent,
  type Decision,
  explain,
  formatMilliseconds,
  holdingsOf,
  type Intent,
  overBudget,
  validate,
} from '#core';
import { auditParametersSchema } from '../audit/query.js';
import { asOf } from '../reads/delegation.js';
import {
  type BatchAnswer,
  type CheckAnswer,
  delegationCheckSchema,
  parseBatch,
  parseCheck,
  type SnapshotAnswer,
  snapshotSchema,
} from '../reads/requests.js';
import type { MemoryChanges } from './changes.js';
import type { MemoryLedger } from './ledger.js';

type Asked = Intent & { readonly resource?: string; readonly recheck?: boolean | null };

interface Recorded extends CheckAnswer, Pick<Intent, 'principal' | 'verb'> {
  readonly time: string;
  readonly actor: string;
  readonly priorActors: readonly string[];
  readonly run: string | null;
  readonly resource: string | null;
}

export class MemoryChecks {
  /** Oldest first. */
  private readonly recorded: Recorded[] = [];

  constructor(
    private readonly changes: MemoryChanges,
    private readonly ledger: MemoryLedger,
    private readonly now: () => number,
  ) {}

  one(input: unknown): CheckAnswer {
    const check = asOf(this.now(), () => parseCheck(input));
    return this.single(check, decide(this.changes.store.world, check, this.now()));
  }

  delegation(input: unknown): CheckAnswer {
    const check = asOf(this.now(), () => validate(delegationCheckSchema, input, 'invalid_request'));
    return this.single(check, decideIntent(this.changes.store.world, check));
  }

  batch(input: unknown): BatchAnswer {
    const { checks, allOrNothing } = asOf(this.now(), () => parseBatch(input));
    const decisions = checks.map((check) => decide(this.changes.store.world, check, this.now()));
    return {
      revision: this.changes.revision,
      results: this.settle(checks, decisions, allOrNothing ?? false),
    };
  }

  snapshot(input: unknown): SnapshotAnswer {
    const { principal } = validate(snapshotSchema, input, 'invalid_request');
    return {
      revision: this.changes.revision,
      ...holdingsOf(this.changes.store.world, principal, this.now()),
    };
  }

  async explain(input: unknown): Promise<CheckAnswer> {
    const { store, revision } = this.changes;
    const check = asOf(this.now(), () => parseCheck(input));
    const [explanation, account] = [await explain(store, check, this.now()), accountOf(store.world, check)];
    const isUsedUp = explanation.allowed && account && this.ledger.isUsedUp(check);
    return { ...(isUsedUp ? overBudget(explanation, account) : explanation), revision };
  }

  /** The checks that were made for agents. There is no second page. */
  audit(input: unknown): { items: Recorded[] } {
    const {
      actor,
      since = 0,
      until = Infinity,
      limit,
      ...equal
    } = validate(auditParametersSchema, input, 'invalid_request');
    const items = this.recorded.filter(
      (entry) =>
        Object.entries(equal).every(([field, value]) => entry[field as keyof Recorded] === value) &&
        (actor === undefined || [entry.actor, ...entry.priorActors].includes(actor)) &&
        Date.parse(entry.time) >= since &&
        Date.parse(entry.time) < until,
    );
    return { items: items.reverse().slice(0, limit) };
  }

  private single(check: Asked, decision: Decision): CheckAnswer {
    return { ...(this.settle([check], [decision], false)[0] as Decision), revision: this.changes.revision };
  }

  private settle(
    checks: readonly Asked[],
    decisions: readonly Decision[],
    allOrNothing: boolean,
  ): Decision[] {
    const settled = this.ledger.settle(checks, decisions, allOrNothing);
    for (const [index, { principal, verb, resource = null, delegation, recheck }] of checks.entries()) {
      const decision = settled[index] as Decision;
      if (!delegation || (recheck && decision.allowed)) continue;
      const chain = {
        actor: delegation.actor,
        priorActors: delegation.priorActors ?? [],
        run: delegation.run ?? null,
      };
      this.recorded.push({
        time: formatMilliseconds(this.now()),
        principal,
        ...chain,
        verb,
        resource,
        allowed: decision.allowed,
        reason: decision.reason,
        revision: this.changes.revision,
      });
    }
    return settled;
  }
}
