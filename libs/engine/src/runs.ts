import {
  agentListSchema,
  type AgentsAnswer,
  compareBytewise,
  formatMilliseconds,
  LIMITS,
  messageOf,
  type Receipt,
  RUN_EVENTS,
  SaysoError,
  stampOf,
  validate,
} from '#api';
import { FactCache } from '#cache';
import { type ApiKey, openRunsOf, parseEvents, principalKey, type Sender, sweep } from '#core';
import { Trouble } from '#log';
import { AuditLog } from './audit/audit-log.js';
import type { Use } from './budgets/draw.js';
import { Access } from './keys/access.js';
import { Reads } from './read/reads.js';
import type { Runtime } from './runtime/runtime.js';
import { Changes } from './store/changes.js';
import { Store } from './store/store.js';
import { admitEvents } from './write/admission.js';
import { Writer } from './write/writer.js';

const SWEEP_EVERY_MS = 60_000;
/** Small, since other writes wait meanwhile. */
const SWEPT_AT_A_TIME = 250;
/** A guard may accept a token for a little while after its expiry, and another node's clock may be behind. */
const GRACE_MS = 600_000;

/** Agents' runs: how they start and end, what they have used, and who has any. */
export class Runs {
  constructor(
    private readonly parts: {
      readonly store: Store;
      readonly cache: FactCache;
      readonly changes: Changes;
      readonly access: Access;
      readonly writer: Writer;
      readonly reads: Reads;
      readonly audit: AuditLog;
    },
    private readonly runtime: Runtime,
  ) {}

  start(): void {
    const trouble = new Trouble(this.runtime.log, {
      began: 'ended runs cannot be swept',
      ended: 'sweeping works again',
    });
    this.runtime.lifetime.repeat(SWEEP_EVERY_MS, async () =>
      trouble.set(await this.sweep().catch(messageOf)),
    );
  }

  /** Takes the events about runs from a key that may only check, since none of them gives what a grant has not. */
  async send(caller: Sender, input: unknown): Promise<Receipt> {
    const { cache, access, writer } = this.parts;
    const [events, isArray] = [parseEvents(input, stampOf(this.runtime.clock.now())), Array.isArray(input)];
    const other = events.find(({ type }) => !RUN_EVENTS.includes(type));
    if (other) throw new SaysoError('forbidden', `type: ${other.type} is not about a run`);
    // Nor may such a key use up the identity of another source's event, which would then be dropped as a repeat.
    if (events.some(({ identity }) => identity !== undefined))
      throw new SaysoError('invalid_event', 'id: is not taken here, since these events are safe to repeat');
    admitEvents(caller, events, isArray);
    // A key for checks is admitted without a barrier.
    await cache.catchUp();
    await access.confirm(caller);
    return writer.applyFor(caller, events, isArray);
  }

  /** Resolves once every node will see these uses. */
  async recordUses(caller: Pick<ApiKey, 'id'>, uses: readonly Use[]): Promise<void> {
    const bodies = uses.map((data) => ({ type: 'run.used', data }));
    await this.parts.writer.apply({ key: caller.id }, parseEvents(bodies, stampOf(this.runtime.clock.now())));
  }

  /** The agents that have acted for a principal, have an open run, or have been cut off. */
  async agentsOf(caller: ApiKey, input: unknown): Promise<AgentsAnswer> {
    const { reads, audit } = this.parts;
    const request = validate(agentListSchema, input, 'invalid_request');
    const [{ principal }, limit] = [request, LIMITS.listPage];
    const { value, ...provenance } = await reads.scan(
      caller,
      reads.consistencyOf(request),
      async ({ view }) => ({
        runs: await openRunsOf(view, principal, limit, this.runtime.clock.now()),
        revoked: await view.read(
          (world) => world(principalKey(principal)).revokedAgents ?? new Set<string>(),
        ),
      }),
    );
    const uses = new Map(
      (await audit.agentsOf(principal, limit)).map(({ actor, at }) => [actor, formatMilliseconds(at)]),
    );
    const actors = new Set([...uses.keys(), ...value.revoked, ...value.runs.flatMap((run) => run.actors)]);
    const items = [...actors].sort(compareBytewise).map((actor) => ({
      actor,
      lastUsedAt: uses.get(actor),
      revoked: value.revoked.has(actor),
      runs: value.runs.flatMap(({ actors: own, ...run }) => (own.includes(actor) ? run : [])),
    }));
    return { ...provenance, items, complete: Math.max(uses.size, value.runs.length) < limit };
  }

  /** Shrinks expired runs to their tombstones, and forgets expired tokens. Every node does, and they need not agree. */
  async sweep(): Promise<undefined> {
    const { store, changes } = this.parts;
    const before = formatMilliseconds(this.runtime.clock.now() - GRACE_MS);
    while (!this.runtime.lifetime.signal.aborted) {
      const owners = await store.scan(({ index }) => index.expiredBefore(before, SWEPT_AT_A_TIME));
      if (owners.length === 0) break;
      await changes.commit(({ draft }) => sweep(draft, owners, before));
    }
  }
}
