import { Injectable } from '@nestjs/common';
import { accountOf, type Decision, type Intent, SaysoError, type World } from '#core';
import { type Draw, type Drawing, Store } from '#store';
import { Metrics } from '../platform/metrics.js';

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
@Injectable()
export class Meter {
  private inProgress = 0;

  constructor(
    private readonly store: Store,
    private readonly metrics: Metrics,
  ) {}

  /** With `allOrNothing`, one denial leaves every unit unspent. */
  async settle(decisions: readonly Tentative[], drawing: Drawing = {}): Promise<Settled[]> {
    const onlyLooks = drawing.allOrNothing && decisions.some(({ allowed }) => !allowed);
    const draws = decisions.flatMap(({ draw }) =>
      draw && onlyLooks ? { ...draw, spend: null } : (draw ?? []),
    );
    const granted = (await this.draw(draws, drawing)).values();
    return decisions.map(({ draw, ...decision }) => {
      if (!draw) return decision;
      if (!granted.next().value) return OVER_BUDGET;
      return draw.spend == null ? { ...decision, uncounted: true } : decision;
    });
  }

  private async draw(draws: readonly Draw[], drawing: Drawing): Promise<boolean[]> {
    if (this.inProgress >= MAX_IN_PROGRESS) {
      this.metrics.shed.inc();
      throw new SaysoError('overloaded', 'too many checks are waiting for a budget on this node');
    }
    this.inProgress += draws.length;
    try {
      return await this.store.ledger.draw(draws, drawing);
    } finally {
      this.inProgress -= draws.length;
    }
  }
}
