import { SaysoError, type StreamItem, type StreamPage, streamQuerySchema, validate } from '#api';
import type { ApiKey } from '#core';
import { AuditLog } from '../audit/audit-log.js';
import { describeEntry } from '../audit/describe.js';
import { firstAuditIdAt } from '../audit/ids.js';
import type { Decisions, StreamStore } from '../ports/audit-stream.js';
import type { ReadSession } from '../ports/sessions.js';
import { Reads } from '../read/reads.js';
import { giveWay } from '../runtime/give-way.js';
import { Store } from '../store/store.js';
import { changesFrom, type ChangeSteps } from './changes.js';
import { StreamCursors, type StreamPlace } from './cursors.js';

/** A page ends with the item that takes it past this many characters. */
const PAGE_LENGTH = 750_000;

type Scanner = <Value>(work: (session: ReadSession) => Promise<Value>) => Promise<Value>;

/** Decisions and changes as one ascending stream. Nothing is copied for it, so it shows what an erasure has left. */
export class AuditStream {
  private readonly cursors: StreamCursors;

  constructor(
    private readonly store: Store,
    private readonly order: StreamStore,
    private readonly audit: AuditLog,
    private readonly reads: Reads,
  ) {
    this.cursors = new StreamCursors(store.cursorKey);
  }

  /** The stream includes every decision that this node answered before the call. */
  async page(caller: ApiKey, input: unknown): Promise<StreamPage> {
    const { cursor, limit } = validate(streamQuerySchema, input, 'invalid_request');
    const consistency = this.reads.consistencyOf({ waitForFeed: false });
    await this.audit.flush();
    return this.read(
      cursor,
      limit,
      async (work) => (await this.reads.scan(caller, consistency, ({ session }) => work(session))).value,
    );
  }

  /** For the node itself, which has no key to confirm. */
  after(cursor: string | undefined, limit: number): Promise<StreamPage> {
    return this.read(cursor, limit, (work) => this.store.scan(work));
  }

  private async read(cursor: string | undefined, limit: number, scan: Scanner): Promise<StreamPage> {
    const place = cursor === undefined ? undefined : this.cursors.read(cursor);
    // In this order, so that the changes include all that the decisions were made on.
    const decisions = await this.order.decisionsAfter(place?.decisions, limit);
    await giveWay();
    const changes = await scan(({ past }) => changesFrom(past, place?.changes));
    await giveWay();
    if (decisions && changes) return this.merge(decisions, changes, limit);
    throw new SaysoError(
      'revision_gone',
      'cursor: retention has deleted items that came after it; without a cursor, the stream starts at the oldest that is kept',
    );
  }

  /** Invariant: a change comes before every decision that was made at its revision or later. */
  private merge(decisions: Decisions, changes: ChangeSteps, limit: number): StreamPage {
    const items: StreamItem[] = [];
    let place: StreamPlace = { decisions: decisions.start, changes: changes.start };
    let [decided, changed, length] = [0, 0, 0];
    const add = (id: string, content: Omit<StreamItem, 'id' | 'cursor'>): void => {
      const item = { id, cursor: this.cursors.write(place), ...content };
      items.push(item);
      length += JSON.stringify(item).length;
    };
    const page = (more: boolean): StreamPage => ({ items, cursor: this.cursors.write(place), more });

    for (;;) {
      const [decision, change] = [decisions.steps[decided], changes.steps[changed]];
      if ((!decision && decisions.more) || (!change && changes.more)) return page(true);
      if (items.length === limit || length > PAGE_LENGTH) return page(Boolean(decision ?? change));
      if (change && (!decision || change.place.revision <= (decision.entry?.revision ?? -1))) {
        const { time, revision, entry } = change.place;
        [place, changed] = [{ ...place, changes: change.place }, changed + 1];
        if (change.item)
          add(`${firstAuditIdAt(time)}-${revision}-${entry}`, { kind: 'change', change: change.item });
      } else if (decision) {
        [place, decided] = [{ ...place, decisions: decision.place }, decided + 1];
        if (decision.entry)
          add(decision.entry.id, { kind: 'decision', decision: describeEntry(decision.entry) });
      } else return page(false);
    }
  }
}
