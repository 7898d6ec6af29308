import {
  type AuditAnswer,
  type AuditItem,
  type AuditState,
  chunksOf,
  formatMilliseconds,
  messageOf,
  type Provenance,
  SaysoError,
} from '#api';
import { Barrier } from '#cache';
import type { Decision, Intent } from '#core';
import { Trouble } from '#log';
import type { AgentUse, AuditEntry, AuditQuery, AuditStore } from '../ports/audit-store.js';
import type { Counter } from '../ports/telemetry.js';
import { pause, within } from '../runtime/lifetime.js';
import type { Runtime } from '../runtime/runtime.js';
import { auditIds, timeOfAuditId } from './ids.js';

export interface Audited extends Intent {
  readonly resource?: string;
}

type Answered = Decision & { readonly approval?: { readonly id: string } };

const GATHER_MS = 100;
const RETRY_MS = 500;
const DRAIN_MS = 5000;
const ENTRIES_PER_WRITE = 1000;
const BYTES_PER_ENTRY = 400;

/** An estimate of the heap that it takes. */
function bytesOf({ principal, actor, priorActors, run, verb, resource }: AuditEntry): number {
  const texts = [principal, actor, run, verb, resource, ...priorActors];
  return texts.reduce((sum, text) => sum + (text?.length ?? 0), BYTES_PER_ENTRY);
}

/**
 * Writes decisions to the store in batches. An agent's allow waits for its entry, and the rest are written behind.
 *
 * Invariant: an entry leaves `pending` only once the store has confirmed it, or the node's log holds it.
 */
export class AuditLog {
  private readonly pending: AuditEntry[] = [];
  /** Entries whose answers wait for the next write. If that fails, no answer is given, so they are dropped. */
  private readonly awaited: AuditEntry[] = [];
  private readonly writes = new Barrier(() => this.writePending());
  private readonly nextId = auditIds();
  private readonly trouble: Trouble;
  private readonly count: Record<'entries' | 'failures' | 'refusals', Counter>;
  private pendingBytes = 0;
  private timer: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    private readonly store: AuditStore,
    private readonly runtime: Runtime,
  ) {
    const { log, metrics } = runtime;
    this.count = {
      entries: metrics.counter('sayso_audit_entries_total', 'Audit entries written to the store'),
      failures: metrics.counter('sayso_audit_failures_total', 'Writes of audit entries that failed'),
      refusals: metrics.counter(
        'sayso_audit_refusals_total',
        'Requests refused because the audit buffer was full',
      ),
    };
    this.trouble = new Trouble(log, {
      began: 'audit entries cannot be written',
      ended: 'audit entries are written again',
    });
    metrics.gauge('sayso_audit_pending', 'Audit entries not yet in the store', () => this.pending.length);
  }

  get state(): AuditState {
    const { problem } = this.trouble;
    const working = this.runtime.settings.audit === 'none' ? 'off' : 'ok';
    const state = this.isFull ? 'full' : problem === undefined ? working : 'failing';
    return { state, pending: this.pending.length, problem };
  }

  /** Whether this decision belongs in the log. */
  takes({ delegation, recheck }: Audited, { allowed }: Decision): boolean {
    const { audit } = this.runtime.settings;
    return (delegation ? audit !== 'none' : audit === 'all') && !(recheck && allowed);
  }

  /** Takes all of one answer's decisions. The answer must wait for this, and must not be given if it fails. */
  record(
    decided: readonly (readonly [Audited, Answered])[],
    { revision, feedBypassed }: Provenance,
  ): Promise<void> | undefined {
    if (this.closed) throw new SaysoError('unavailable', 'this node is stopping');
    if (this.isFull) {
      this.count.refusals(1);
      const cause = this.trouble.problem ?? 'entries come faster than the store takes them';
      throw new SaysoError(
        'audit_unavailable',
        `the audit buffer is full, so the decision cannot be recorded: ${cause}`,
      );
    }
    const now = this.runtime.clock.now();
    const waits =
      !this.runtime.settings.auditBuffered &&
      decided.some(([{ delegation }, { allowed }]) => delegation && allowed);
    for (const [{ principal, verb, resource, delegation }, { reason, approval }] of decided) {
      const entry: AuditEntry = {
        id: this.nextId(now),
        principal,
        actor: delegation?.actor ?? null,
        priorActors: delegation?.priorActors ?? [],
        run: delegation?.run ?? null,
        verb,
        resource: resource ?? null,
        reason,
        approval: approval?.id ?? null,
        revision: Number(revision),
        feedBypassed: feedBypassed ?? false,
      };
      (waits ? this.awaited : this.pending).push(entry);
      this.pendingBytes += bytesOf(entry);
    }
    if (waits) return this.flush();
    this.writeAfter(GATHER_MS);
    return undefined;
  }

  /** Includes every decision that this node answered before the call. */
  async page(query: AuditQuery): Promise<AuditAnswer> {
    await this.flush();
    const { entries, cursor } = await this.store.searchAudit(query);
    return { items: entries.map(describeEntry), cursor };
  }

  async agentsOf(principal: string, limit: number): Promise<AgentUse[]> {
    await this.flush();
    return this.store.agentsOf(principal, limit);
  }

  /** Resolves once the store holds all that was recorded before this call. */
  private flush(): Promise<void> {
    return this.writes.pass();
  }

  /** Runs after the last request has been answered, and before the store is closed. */
  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await within(DRAIN_MS, this.drain(), undefined);
    const unwritten = this.pending.splice(0);
    if (unwritten.length === 0) return;

    // Whatever level is set, since nothing else will hold these.
    const log = this.runtime.log.child({}, { level: 'error' });
    const summary = { count: unwritten.length, problem: this.trouble.problem };
    log.error(summary, 'the store did not take the last audit entries; they follow in this log');
    for (const entry of unwritten) log.error({ entry: describeEntry(entry) }, 'unwritten audit entry');
  }

  private get isFull(): boolean {
    return this.pendingBytes >= this.runtime.settings.auditBufferMb * 1024 * 1024;
  }

  private async drain(): Promise<void> {
    while (this.pending.length > 0) await this.flush().catch(() => pause(RETRY_MS));
  }

  private writeAfter(milliseconds: number): void {
    if (this.closed) return;
    this.timer ??= setTimeout(() => void this.writeBehind(), milliseconds);
  }

  private async writeBehind(): Promise<void> {
    const wait = await this.flush().then(
      () => GATHER_MS,
      () => RETRY_MS,
    );
    this.timer = undefined;
    if (this.pending.length > 0) this.writeAfter(wait);
  }

  private async writePending(): Promise<void> {
    const awaited = this.awaited.splice(0);
    const entries = this.pending.concat(awaited);
    let unwritten = this.pending.length;
    try {
      for (const batch of chunksOf(entries, ENTRIES_PER_WRITE)) {
        await this.store.appendAudit(batch);
        const written = this.pending.splice(0, Math.min(unwritten, batch.length));
        unwritten -= written.length;
        this.release(written);
        this.count.entries(batch.length);
        this.trouble.set(undefined);
      }
    } catch (cause) {
      this.count.failures(1);
      this.trouble.set(messageOf(cause));
      throw new SaysoError('audit_unavailable', messageOf(cause), { cause });
    } finally {
      this.release(awaited);
    }
  }

  private release(entries: readonly AuditEntry[]): void {
    for (const entry of entries) this.pendingBytes -= bytesOf(entry);
  }
}

function describeEntry(entry: AuditEntry): AuditItem {
  const { id, principal, actor, priorActors, run, verb, resource, reason, revision, feedBypassed } = entry;
  return {
    time: formatMilliseconds(timeOfAuditId(id)),
    ...{ principal, actor, priorActors, run, verb, resource, allowed: reason === 'granted', reason },
    ...(entry.approval !== null && { approval: { id: entry.approval } }),
    revision: String(revision),
    feedBypassed: feedBypassed || undefined,
  };
}
