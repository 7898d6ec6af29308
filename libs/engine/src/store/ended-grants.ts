import type { Stamp } from '#api';
import {
  Draft,
  endingsSurelyCovering,
  EVERYTHING,
  type FactInContext,
  isBan,
  loadSurroundings,
  type Policy,
  type RecordKey,
  roleOf,
  SUBTREE_REVOCATION,
  type Update,
} from '#core';
import type { ReadSession } from '../ports/sessions.js';

/**
 * Tells an export which grants a subtree ending has ended. It states those as revoked, so that they stay so even in a
 * store that has a later tree already, where the ending would cover other resources.
 */
export class EndedGrants {
  /** By the subject that left, or for everyone by `*`: the stamp of the latest ending. */
  private readonly latest = new Map<RecordKey, Stamp>();

  constructor(
    private readonly session: ReadSession,
    private readonly policy: Policy,
  ) {}

  /** Comes first, for every ending. */
  note({ kind, owner, stamp }: FactInContext): void {
    const key = kind === SUBTREE_REVOCATION ? owner : EVERYTHING;
    this.latest.set(key, Math.max(stamp, this.latest.get(key) ?? stamp));
  }

  /** Each slot has its grants and its `roleCutoff` facts. */
  async revokedIn(slots: readonly FactInContext[][]): Promise<FactInContext[][]> {
    const { facts, head } = this.session;
    const grants = new Set(slots.flatMap((slot) => slot.filter((fact) => this.mayHaveEnded(fact, slot))));
    if (grants.size === 0) return [...slots];
    const draft = new Draft(facts, head.era, head.revision);
    await loadSurroundings(draft, [...grants] as Update[]);
    const revoked = (fact: FactInContext): FactInContext => {
      const [ending] = endingsSurelyCovering(draft, fact as Update<'grant'>).sort(
        (left, right) => right.stamp - left.stamp || right.era - left.era,
      );
      if (!ending || ending.stamp < fact.stamp) return fact;
      const { stamp, source, eventId, author } = ending;
      return { ...fact, value: null, stamp, source, eventId, author };
    };
    return slots.map((slot) => slot.map((fact) => (grants.has(fact) ? revoked(fact) : fact)));
  }

  private mayHaveEnded(fact: FactInContext, slot: readonly FactInContext[]): boolean {
    const { kind, owner, value, stamp } = fact;
    const isRevoked = (other: FactInContext): boolean =>
      other.kind === 'roleCutoff' && other.qualifier === roleOf(fact) && other.stamp >= stamp;
    return (
      kind === 'grant' &&
      value !== null &&
      stamp <= Math.max(this.latest.get(owner) ?? -Infinity, this.latest.get(EVERYTHING) ?? -Infinity) &&
      !isBan(fact as Update, this.policy) &&
      !slot.some(isRevoked)
    );
  }
}
