import { randomUUID } from 'node:crypto';
import {
  type AuditTopicState,
  formatMilliseconds,
  LIMITS,
  messageOf,
  SaysoError,
  type StreamItem,
} from '#api';
import { FactCache } from '#cache';
import { Trouble } from '#log';
import type { AuditSink, Delivery, SinkRecord, StreamStore } from '../ports/audit-stream.js';
import type { Counter } from '../ports/telemetry.js';
import { pause } from '../runtime/lifetime.js';
import type { Runtime } from '../runtime/runtime.js';
import { AuditStream } from './audit-stream.js';

const POLL_MS = 250;
const RENEW_MS = 2000;
/** With `RENEW_MS`, less than the lease, so that no send outlasts it. */
const SEND_MS = 7000;
const LEASE_MS = 10_000;

/**
 * Sends the audit stream to a topic. The node that holds the lease sends, and no check or write waits for it.
 *
 * Invariant: a cursor is stored only after the broker has acknowledged all before it.
 */
export class AuditTopic {
  private readonly holder = randomUUID();
  private readonly trouble: Trouble;
  private readonly count: Record<'records' | 'gaps', Counter>;
  /** As last stored, by whichever node. */
  private delivery: Delivery | undefined;
  private savedAt = 0;
  private isSending = false;

  constructor(
    private readonly sink: AuditSink,
    private readonly stream: AuditStream,
    private readonly store: StreamStore,
    private readonly cache: FactCache,
    private readonly runtime: Runtime,
  ) {
    const { log, metrics } = runtime;
    this.trouble = new Trouble(log, {
      began: 'the audit stream cannot be sent to its topic',
      ended: 'the audit stream is sent again',
    });
    this.count = {
      records: metrics.counter('sayso_audit_topic_records_total', 'Items sent to the audit topic', 'form'),
      gaps: metrics.counter(
        'sayso_audit_topic_gaps_total',
        'Times that retention deleted items not yet sent',
      ),
    };
    this.count.gaps(0);
    const lag = (): number => this.state.lagSeconds ?? 0;
    metrics.gauge('sayso_audit_topic_lag_seconds', 'How far the audit topic is behind the stream', lag);
    metrics.gauge('sayso_audit_topic_failing', '1 while the audit stream cannot be sent', () =>
      Number(this.state.state === 'failing'),
    );
  }

  get state(): AuditTopicState {
    const { delivery, trouble, isSending } = this;
    const { problem } = trouble;
    return {
      topic: this.sink.topic,
      state: problem !== undefined ? 'failing' : isSending ? 'sending' : 'standby',
      lagSeconds: delivery && Math.max(Math.floor((this.runtime.clock.now() - delivery.sentUntil) / 1000), 0),
      problem,
    };
  }

  start(): void {
    const { lifetime } = this.runtime;
    lifetime.repeat(RENEW_MS, async () => {
      await this.takeTurn().catch((error: unknown) => this.trouble.set(messageOf(error)));
      // Longer than the others wait, so that after a failure one of them gets to try.
      if (this.isSending) await pause(RENEW_MS + POLL_MS, lifetime.signal);
      this.isSending = false;
    });
  }

  private async takeTurn(): Promise<void> {
    const initial = { cursor: null, sentUntil: this.runtime.clock.now(), problem: null };
    const { holder, ...delivery } = await this.store.lease(this.sink.topic, this.holder, LEASE_MS, initial);
    [this.delivery, this.savedAt] = [delivery, performance.now()];
    this.trouble.set(delivery.problem ?? undefined);
    if (holder !== this.holder) return;
    this.isSending = true;
    const problem = await this.sendUntilStopped().then(() => null, messageOf);
    this.trouble.set(problem ?? undefined);
    await this.save({ problem }, 0);
  }

  private async sendUntilStopped(): Promise<void> {
    const { signal } = this.runtime.lifetime;
    while (!signal.aborted) if (!(await this.sendPage())) await pause(POLL_MS, signal);
  }

  /** True if there is more. */
  private async sendPage(): Promise<boolean> {
    const { sink, runtime } = this;
    // Another node may be set to read it, and would make a dead letter of each record.
    if (this.cache.feed.topics.some(({ topic }) => topic === sink.topic))
      throw new Error(`Sayso consumes the topic ${sink.topic}`);
    const startedAt = runtime.clock.now();
    const page = await this.stream
      .after(this.delivery?.cursor ?? undefined, LIMITS.auditPage)
      .catch((error: unknown) => this.reportGap(error));
    if (!page) return true;
    if (page.items.length > 0) await this.send(page.items);
    const isDue = performance.now() - this.savedAt >= RENEW_MS - POLL_MS;
    if (page.more ? page.cursor !== this.delivery?.cursor : isDue)
      await this.save({ cursor: page.cursor, problem: null, ...(!page.more && { sentUntil: startedAt }) });
    return page.more;
  }

  /** Only the broker knows how much it takes at once. */
  private async send(items: readonly StreamItem[]): Promise<void> {
    const last = items.at(-1) as StreamItem;
    if (await this.offer(items.map(recordOf))) this.count.records(items.length, 'whole');
    else if (items.length > 1) {
      await this.send(items.slice(0, items.length >> 1));
      return this.send(items.slice(items.length >> 1));
    } else if (await this.offer([recordOf(abridged(last))])) this.count.records(1, 'abridged');
    else throw new Error(`the topic's max.message.bytes is too small even for an abridged item`);
    const time = Date.parse(last.decision?.time ?? last.change?.committedAt ?? '');
    await this.save({ cursor: last.cursor, sentUntil: time, problem: null });
  }

  private async offer(records: readonly SinkRecord[]): Promise<boolean> {
    if (performance.now() - this.savedAt >= RENEW_MS) await this.save({});
    return (await this.sink.send(records, SEND_MS)) === 'sent';
  }

  /** What retention has deleted cannot be sent, and to stop would lose the rest too. So the topic is told. */
  private async reportGap(error: unknown): Promise<undefined> {
    if (!(error instanceof SaysoError && error.code === 'revision_gone')) throw error;
    const { cursor, sentUntil } = this.delivery as Delivery;
    const gap = { id: `gap-${cursor}`, kind: 'gap', since: formatMilliseconds(sentUntil) };
    if (!(await this.offer([recordOf(gap)]))) throw error;
    this.count.gaps(1);
    this.runtime.log.error({ since: gap.since }, 'retention deleted items that the audit topic never got');
    await this.save({ cursor: null });
  }

  private async save(changes: Partial<Delivery>, leaseMs = LEASE_MS): Promise<void> {
    const [delivery, now] = [{ ...(this.delivery as Delivery), ...changes }, performance.now()];
    if (!(await this.store.saveDelivery(this.sink.topic, this.holder, leaseMs, delivery)))
      throw new Error('another node has taken over the sending');
    [this.delivery, this.savedAt] = [delivery, now];
    this.trouble.set(delivery.problem ?? undefined);
  }
}

const recordOf = (item: { id: string }): SinkRecord => ({ key: item.id, value: JSON.stringify(item) });

/** Without the parts that have no small limit. */
function abridged({ decision, change, ...item }: StreamItem): StreamItem & { abridged: true } {
  return {
    ...item,
    decision: decision && { ...decision, basis: undefined },
    change: change && { ...change, data: {} },
    abridged: true,
  };
}
