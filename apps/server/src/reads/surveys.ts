import { Injectable } from '@nestjs/common';
import { FactCache } from '#cache';
import { type ApiKey, SaysoError, type View } from '#core';
import { type Snapshot, Store } from '#store';
import { giveWay } from '../platform/give-way.js';
import { Metrics } from '../platform/metrics.js';
import { type Demand, type Proven, Reads } from './reads.js';
import { viewOf } from './view.js';

const MAX_IN_PROGRESS = 256;
const DEADLINE_S = 20;

/** Reads that go through the store's indexes. They pass the same barriers as a check, and then take a snapshot. */
@Injectable()
export class Surveys {
  private inProgress = 0;

  constructor(
    private readonly reads: Reads,
    private readonly store: Store,
    private readonly cache: FactCache,
    private readonly metrics: Metrics,
  ) {}

  async answer<Value>(
    caller: ApiKey,
    demand: Demand,
    work: (view: View, snapshot: Snapshot) => Promise<Value>,
  ): Promise<Proven<Value>> {
    if (this.inProgress >= MAX_IN_PROGRESS) {
      this.metrics.shed.inc();
      throw new SaysoError(
        'overloaded',
        'too many lists, explanations and previews are in progress on this node',
      );
    }
    this.inProgress++;
    try {
      const { value: resets, feedBypassed } = await this.reads.answer(caller, demand, (world) => {
        world('policy'); // Compiled once and kept, where a snapshot's own loads are not.
        return this.cache.counts.resets;
      });
      return await this.store.survey(async (snapshot) => {
        // Memory is of use to a snapshot only from its version on.
        if (snapshot.version.token !== this.cache.version.token) await this.cache.catchUp();
        this.reads.confirmHistory(demand, resets);
        const view = viewOf(snapshot, this.cache, pauseUntil(performance.now() + DEADLINE_S * 1000));
        return {
          value: await work(view, snapshot),
          revision: String(snapshot.version.revision),
          feedBypassed,
        };
      });
    } finally {
      this.inProgress--;
    }
  }
}

function pauseUntil(deadline: number): View['pause'] {
  return () => {
    if (performance.now() < deadline) return giveWay();
    throw new SaysoError('too_large', `the answer would take over ${DEADLINE_S} s; ask about less at a time`);
  };
}
