import type { AuditEntry } from './audit-store.js';

/** A place among the decisions: after the entry `id` of the batch at `position`. */
export interface AuditPlace {
  readonly position: number;
  readonly id: string;
  /** The last pruning that its reader knows to have taken nothing that it had yet to read. */
  readonly pruning: number;
}

export interface Decisions {
  /** The place that was asked for, with its `pruning` up to date. */
  readonly start: AuditPlace;
  /** One without an entry only moves the place on. There is at least one if there are `more`. */
  readonly steps: readonly { readonly place: AuditPlace; readonly entry?: AuditEntry }[];
  readonly more: boolean;
}

/** How far the stream has been sent to a topic. */
export interface Delivery {
  readonly cursor: string | null;
  /** The time up to which all has been sent, in milliseconds. */
  readonly sentUntil: number;
  readonly problem: string | null;
}

/** Puts audit entries in an order in which none ever appears before one that has been read. */
export interface StreamStore {
  /** By default from the oldest. Undefined if an entry after the place has been pruned. */
  decisionsAfter(place: AuditPlace | undefined, limit: number): Promise<Decisions | undefined>;
  /** Takes or renews the topic's lease, unless another holds it. `initial` is for a topic that is new. */
  lease(
    topic: string,
    holder: string,
    forMs: number,
    initial: Delivery,
  ): Promise<Delivery & { holder: string }>;
  /** Also renews the lease. False, and without effect, if another has taken it. */
  saveDelivery(topic: string, holder: string, forMs: number, delivery: Delivery): Promise<boolean>;
}

export interface SinkRecord {
  readonly key: string;
  readonly value: string;
}

/** A topic that keeps records in the order sent, which `libs/kafka` offers. */
export interface AuditSink {
  readonly topic: string;
  /** Resolves once all replicas have the records, or none of them was taken. It rejects rather than outlast `withinMs`. */
  send(records: readonly SinkRecord[], withinMs: number): Promise<'sent' | 'too_large'>;
}
