import type { Writable } from 'node:stream';
import { SaysoError, type WatchMessage } from '#api';
import { FactCache, nextTurn } from '#cache';
import { type ApiKey, type Tenant, tenantOf } from '#core';
import { FeedBarrier } from '../feed/feed-barrier.js';
import { type Lineage, lineageOf, TenantChanges } from '../past/tenant-changes.js';
import { Access } from '../keys/access.js';
import type { Metrics } from '../ports/telemetry.js';
import { Lifetime, within } from '../runtime/lifetime.js';
import { LoadShedder } from '../runtime/load-shedder.js';
import { Changes } from '../store/changes.js';
import { type LoggedChange, Store } from '../store/store.js';

/** One watcher's transport. */
export interface Outlet {
  readonly stream: Writable;
  readonly gone: () => boolean;
  readonly encode: (message: WatchMessage) => unknown;
}

/** The last change that a watcher has. Its token is unknown if the watcher only named the revision. */
interface Place {
  readonly revision: number;
  readonly token: string | undefined;
}

const HEARTBEAT_MS = 1000;
/** How soon a change made on another node shows when no word comes through Redis. */
const POLL_MS = 50;
const SLOW_READER_MS = 5000;
const MAX_WATCHERS = 1000;

/** Streams the change log. Each watcher pulls it at its own pace, so nothing queues up for a slow one. */
export class Watches {
  private readonly pages = new Map<number, Promise<LoggedChange[]>>();
  private readonly lineages = new WeakMap<LoggedChange[], Promise<Lineage>>();
  private nextChange: Promise<void> | undefined;
  private readonly shedder = new LoadShedder(MAX_WATCHERS, `this node has ${MAX_WATCHERS} watchers`);

  constructor(
    private readonly cache: FactCache,
    private readonly store: Store,
    private readonly changes: Changes,
    private readonly access: Access,
    private readonly feed: FeedBarrier,
    private readonly lifetime: Lifetime,
    metrics: Metrics,
  ) {
    metrics.gauge('sayso_watchers', 'Open watch streams', () => this.shedder.inProgress);
  }

  /** Resolves when the watcher has gone, and otherwise rejects with why it gets no more. */
  stream(caller: ApiKey, since: string | undefined, outlet: Outlet): Promise<void> {
    return this.shedder.run(
      async () => {
        for await (const message of this.messages(caller, since, outlet)) {
          if (outlet.gone()) return;
          // One message at a time: a gRPC stream would take sixteen, of any size, before it pushed back.
          const sending = new Promise((resolve) => outlet.stream.write(outlet.encode(message), resolve));
          if ((await within(SLOW_READER_MS, sending, 'overdue')) === 'overdue') {
            throw new SaysoError(
              'overloaded',
              'the stream was not read in time; resume from the last revision read',
            );
          }
        }
      },
      1,
      caller.id,
    );
  }

  private async *messages(
    caller: ApiKey,
    since: string | undefined,
    outlet: Outlet,
  ): AsyncGenerator<WatchMessage> {
    const tenant = tenantOf(caller);
    await this.cache.catchUp();
    let place: Place =
      since === undefined ? this.cache.version : { revision: Number(since), token: undefined };
    for (let heartbeatAt = 0; !outlet.gone();) {
      if (this.lifetime.signal.aborted) throw new SaysoError('unavailable', 'this node is stopping');
      const head = this.cache.version;
      await this.access.confirm(caller);
      if (place.revision < head.revision) {
        const page = await this.pageAfter(place.revision);
        for (const { revision, token, previous, events } of tenant
          ? await this.asShownTo(tenant, page)
          : page) {
          // What lies beyond the head may include the revocation of this watcher's key.
          if (revision > head.revision) break;
          if (revision !== place.revision + 1 || previous !== (place.token ?? previous)) throw gone(place);
          place = { revision, token };
          if (!tenant || events.length > 0) yield { change: { revision: String(revision), events } };
        }
        await nextTurn(); // On SQLite, nothing else in a long replay yields to checks.
      } else if (place.revision > head.revision || head.token !== (place.token ?? head.token)) {
        throw gone(place);
      } else {
        place = head;
      }

      if (performance.now() >= heartbeatAt) {
        heartbeatAt = performance.now() + HEARTBEAT_MS;
        yield {
          heartbeat: { revision: String(place.revision), feedCurrent: this.feed.isCurrent(place.revision) },
        };
        // A watcher takes heartbeats to mean that it is missing nothing, so they stop with the store.
        await this.cache.catchUp();
      } else if (place.token === this.cache.version.token) {
        this.nextChange ??= this.changes.next(POLL_MS).finally(() => (this.nextChange = undefined));
        await within(heartbeatAt - performance.now(), this.nextChange, undefined);
      }
    }
  }

  private async asShownTo(tenant: Tenant, page: LoggedChange[]): Promise<LoggedChange[]> {
    const reading =
      this.lineages.get(page) ??
      this.store.scan(({ past }) =>
        lineageOf(
          past,
          page.flatMap(({ events }) => events),
        ),
      );
    this.lineages.set(page, reading);
    const changes = new TenantChanges(tenant, await reading);
    const { value } = await this.cache.read((world) =>
      page.map((change) => ({
        ...change,
        events: change.events.flatMap(
          ({ specversion, type, time, data }) =>
            changes.shown(world, { specversion, type, time, data }, change.revision) ?? [],
        ),
      })),
    );
    return value;
  }

  /** Watchers at the same place share the read. The log is known to go further, so an empty page means pruning. */
  private async pageAfter(revision: number): Promise<LoggedChange[]> {
    const reading =
      this.pages.get(revision) ?? this.store.eventsAfter(revision).finally(() => this.pages.delete(revision));
    this.pages.set(revision, reading);
    const page = await reading;
    if (page[0]?.revision !== revision + 1) throw gone({ revision });
    return page;
  }
}

function gone({ revision }: Pick<Place, 'revision'>): SaysoError {
  return new SaysoError(
    'revision_gone',
    `since: the changes after revision ${revision} are no longer kept, or the store was restored; start afresh`,
  );
}
