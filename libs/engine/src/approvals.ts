import {
  approvalSchema,
  type Approved,
  type Awaiting,
  formatMilliseconds,
  quote,
  SaysoError,
  validate,
} from '#api';
import type { ApiKey, Budget } from '#core';
import { Ledger } from './budgets/ledger.js';
import type { Log } from './ports/telemetry.js';
import { Reads } from './read/reads.js';

/** A person's answer to an agent that has used up its budget. */
export class Approvals {
  constructor(
    private readonly reads: Reads,
    private readonly ledger: Ledger,
    private readonly log: Log,
  ) {}

  async approve(caller: ApiKey, input: unknown): Promise<Approved> {
    const { count, ...account } = validate(approvalSchema, input, 'invalid_request');
    const budget = (await this.budgets(caller)).get(account.verb);
    if (!budget) throw new SaysoError('invalid_request', `verb: ${quote(account.verb)} has no budget`);
    const { remaining, expiresAt } = await this.ledger.approve({ ...account, budget }, count);
    this.log.info({ ...account, count, by: caller.id }, 'approved uses beyond a budget');
    return { remaining, expiresAt: formatMilliseconds(expiresAt) };
  }

  async awaiting(caller: ApiKey): Promise<Awaiting> {
    const refusals = await this.ledger.awaitingApproval(await this.budgets(caller));
    const items = refusals.map(({ budget: { max, per }, refusedAt, resource, run, ...account }) => ({
      ...{ ...account, max, per, refusedAt: formatMilliseconds(refusedAt) },
      ...{ resource: resource ?? undefined, run: run ?? undefined },
    }));
    return { items };
  }

  private async budgets(caller: ApiKey): Promise<ReadonlyMap<string, Budget>> {
    // The policy never comes by the feed.
    const consistency = this.reads.consistencyOf({ waitForFeed: false });
    return (await this.reads.answer(caller, consistency, (world) => world('policy').budgets)).value;
  }
}
