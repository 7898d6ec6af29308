import { type Account, accountOf, type Decision, type Intent, type World } from '#core';
import { LoadShedder } from '../runtime/load-shedder.js';
import type { Runtime } from '../runtime/runtime.js';
import { Ledger } from './ledger.js';
import type { Draw, Drawing } from './plan.js';

/** A decision by the facts alone. An allow with a `draw` stands only if the budget has a unit for it. */
export type Tentative = Decision & { readonly draw?: Draw };

/** `uncounted` marks an allow that only looked at a budget. */
export type Settled = Decision & { readonly uncounted?: true };

const OVER_BUDGET: Decision = { allowed: false, reason: 'approval_required' };
const MAX_IN_PROGRESS = 2000;

export function tentative(
  world: World,
  check: Intent & { resource?: string },
  decision: Decision,
): Tentative {
  const account = decision.allowed && accountOf(world, check);
  if (!account) return decision;
  const { resource, delegation } = check;
  const { spend, reserveAs, reservation, run } = delegation ?? {};
  return { ...decision, draw: { ...account, resource, spend, reserveAs, reservation, run } };
}

/** The last step of a check on a verb that has a budget. No other check comes here. */
export class Budgets {
  private readonly shedder: LoadShedder;

  constructor(
    private readonly ledger: Ledger,
    { countShed }: Runtime,
  ) {
    this.shedder = new LoadShedder(
      MAX_IN_PROGRESS,
      'too many checks are waiting for a budget on this node',
      countShed,
    );
  }

  /** With `allOrNothing`, one denial leaves every unit unspent. */
  async settle(decisions: readonly Tentative[], drawing: Drawing = {}): Promise<Settled[]> {
    const onlyLooks = drawing.allOrNothing && decisions.some(({ allowed }) => !allowed);
    const draws = decisions.flatMap(({ draw }) =>
      draw && onlyLooks ? { ...draw, spend: null } : (draw ?? []),
    );
    const granted = (await this.shedder.run(() => this.ledger.draw(draws, drawing), draws.length)).values();
    return decisions.map(({ draw, ...decision }) => {
      if (!draw) return decision;
      if (!granted.next().value) return OVER_BUDGET;
      return draw.spend == null ? { ...decision, uncounted: true } : decision;
    });
  }

  /** Those of the accounts that have nothing left. It spends nothing. */
  async usedUpAmong(accounts: readonly Account[]): Promise<Account[]> {
    const remaining = await this.ledger.remaining(accounts);
    return accounts.filter((_, index) => remaining[index] === 0);
  }
}
