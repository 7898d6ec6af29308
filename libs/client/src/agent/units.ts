import { randomUUID } from 'node:crypto';
import { isSearch, metered, type Need, type Party } from '../authority.js';

const keyOf = (need: Need): string => JSON.stringify([need.verb, isSearch(need) ? null : need.resource]);

/**
 * What one call has taken of its budgets and approvals.
 *
 * Invariant: each unit is reserved, and Sayso hands it over once: to a nested call, or to a service's guard.
 */
export class Units {
  /** Names the units to a guard. */
  reservation: string = randomUUID();
  readonly #spend = randomUUID();
  /** Those of its needs that no nested call has taken over. */
  readonly #held: Set<string>;
  readonly #inherited = new Set<string>();

  constructor(needs: readonly Need[]) {
    this.#held = new Set(needs.map(keyOf));
  }

  get inheritsAny(): boolean {
    return this.#inherited.size > 0;
  }

  /** A nested call with the same verb and resource is how the outer one does its work, and no second use. */
  inheritFrom(outer: Units): void {
    for (const key of this.#held) if (outer.#held.delete(key)) this.#inherited.add(key);
    if (this.inheritsAny) this.reservation = outer.reservation;
  }

  /** The party for the check of one need, which takes a unit or an approval, or only looks for one. */
  partyFor(party: Party, need: Need, mode: 'take' | 'look'): Party {
    const { reservation } = this;
    const isInherited = this.#inherited.has(keyOf(need));
    if (mode === 'look') return metered(party, { look: true, counted: isInherited || undefined });
    // Without `look: false`, a recheck would leave the approval that it rests on unused.
    const taking = { spend: this.#spend, reserveAs: reservation, look: false };
    return metered(party, isInherited ? { ...taking, reservation } : taking);
  }
}
