import { Inject, Injectable } from '@nestjs/common';
import { type ApiKey, type Budget, formatMilliseconds, quote, SaysoError, validate } from '#core';
import { Store } from '#store';
import { LOG, type Log } from '../platform/log.js';
import { Reads } from '../reads/reads.js';
import { approvalSchema, type Approved, type Awaiting } from './schemas.js';

@Injectable()
export class Approvals {
  constructor(
    private readonly reads: Reads,
    private readonly store: Store,
    @Inject(LOG) private readonly log: Log,
  ) {}

  async approve(caller: ApiKey, input: unknown): Promise<Approved> {
    const { count, ...account } = validate(approvalSchema, input, 'invalid_request');
    const budget = (await this.budgets(caller)).get(account.verb);
    if (!budget) throw new SaysoError('invalid_request', `verb: ${quote(account.verb)} has no budget`);
    const { remaining, expiresAt } = await this.store.ledger.approve({ ...account, budget }, count);
    this.log.info({ ...account, count, by: caller.id }, 'approved uses beyond a budget');
    return { remaining, expiresAt: formatMilliseconds(expiresAt) };
  }

  async awaiting(caller: ApiKey): Promise<Awaiting> {
    const refusals = await this.store.ledger.awaitingApproval(await this.budgets(caller));
    const items = refusals.map(({ budget: { max, per }, refusedAt, resource, run, ...account }) => ({
      ...{ ...account, max, per, refusedAt: formatMilliseconds(refusedAt) },
      ...{ resource: resource ?? undefined, run: run ?? undefined },
    }));
    return { items };
  }

  private async budgets(caller: ApiKey): Promise<ReadonlyMap<string, Budget>> {
    // The policy never comes by the feed.
    const demand = this.reads.demandOf({ waitForFeed: false });
    return (await this.reads.answer(caller, demand, (world) => world('policy').budgets)).value;
  }
}
