/**
 * What is remembered of a source's listings.
 *
 * A source that goes on listing what somebody else has taken away knows nothing of that, and is not heard. One that
 * has stopped listing it, and lists it again, has decided to. Only differences reach the store, so absence is
 * inferred: a listing marks what it was refused, and what a whole listing has left unmarked, it lacked.
 */
import {
  BEFORE_ALL,
  canonicalJson,
  type EventBody,
  formatMilliseconds,
  formatStamp,
  PARENT,
  SaysoError,
  type Stamp,
} from '#api';
import type { Event } from '../events/parse.js';
import { updatesOf } from '../events/updates.js';
import { canExpire, type Update, type Fact, MARK, ownUpdate, SELF, supersedes } from '../facts/fact.js';
import { idOf, resourceKey, sourceKey } from '../facts/keys.js';
import { NO_NOTES } from '../facts/notes.js';
import { statedIn, validityOf } from '../facts/validity.js';
import type { Policy } from '../policy.js';
import type { Draft } from './draft.js';
import { endersOf, labelledGrants, loadSurroundings, stands } from './endings.js';
import { liftsBan } from './relations.js';
import { notUndoneBy, takersOf } from './revivals.js';

/** Of the `listing` fact of the last one that was applied to its end. Its value is the revision it was compared with. */
const WHOLE = 'whole';

export class Listing {
  private constructor(
    private readonly draft: Draft,
    private readonly source: string,
    private readonly asOf: Stamp,
  ) {}

  /** What a listing leaves unchanged keeps its old stamp, so an older listing could not be told by the facts. */
  static async open(draft: Draft, source: string, asOf: Stamp): Promise<Listing> {
    await draft.loadSlots([{ owner: sourceKey(source), target: SELF }]);
    const latest = draft.own(sourceKey(source), 'listing')?.stamp ?? BEFORE_ALL;
    if (asOf < latest) {
      const problem = `a newer listing of this source, as of ${formatStamp(latest)}, has been applied`;
      throw new SaysoError('precondition_failed', `asOf: ${problem}`);
    }
    const listing = new Listing(draft, source, asOf);
    listing.note(ownUpdate(sourceKey(source), 'listing', MARK));
    return listing;
  }

  /** Leaving a listing gives no access. A detached resource would escape blocks, and so would a group's member. */
  meaningOf(event: Event, policy: Policy, now: number): Event {
    const harmless = this.givingNothing(event);
    const body = liftsBan(event, policy) ? harmless : this.sparingSiblings(harmless, now);
    // The draft knows by these that the event's surroundings are loaded.
    const updates = body === event ? event.updates : updatesOf(body);
    const time = this.followsOwnCutoff(body, updates[0] as Update) ? this.asOf + 1 : event.time;
    return { ...event, ...body, updates, time, copied: 'listing' };
  }

  /** Whether the event would give back what somebody else has taken away. If so, it is marked as still listed. */
  async withholds({ updates }: Event, policy: Policy): Promise<boolean> {
    const { draft, source } = this;
    const first = updates[0] as Update;
    if (!draft.prepared.has(updates)) await loadSurroundings(draft, updates);
    const takers = updates.flatMap((update) => takersOf(draft, update, policy));
    // That another source has stopped listing something says only that it is no longer theirs.
    const removals = notUndoneBy(source, takers).filter(({ notes }) => notes.copied !== 'listing');
    if (removals.length === 0) return false;

    const mark = { ...first, kind: 'listed' } as const;
    const marks = new Map(JSON.parse(draft.get(mark)?.value ?? '[]') as [source: string, asOf: Stamp][]);
    if (removals.every((removal) => this.wasLackedSince(removal, marks.get(source)))) return false;
    if (marks.get(source) !== this.asOf)
      this.put({ ...mark, value: canonicalJson([...marks.set(source, this.asOf)]) });
    return true;
  }

  /** All of its differences from the store, as that stood at `revision` or later, have been sent. */
  complete(revision: number): void {
    this.note(ownUpdate(sourceKey(this.source), 'listing', String(revision), WHOLE));
  }

  private givingNothing(body: EventBody): EventBody {
    if (body.type === 'member.removed') return { type: body.type, data: { ...body.data, keepBlocks: true } };
    if (body.type === 'link.removed' && body.data.link === PARENT)
      return { type: body.type, data: { ...body.data, keepBlocks: true } };
    if (body.type !== 'resource.upserted' || body.data.parent !== null) return body;
    const { resource } = body.data;
    return this.draft.own(resourceKey(resource), 'parent')?.value
      ? { type: 'inheritance.revoked', data: { resource } }
      : body;
  }

  /**
   * A dropped row is one fact, but its removal would also end the role's labelled grants, or the resource's other
   * parents. Where there are any, it becomes an event that ends that fact alone, and that an export can state.
   */
  private sparingSiblings(body: EventBody, now: number): EventBody {
    const { draft } = this;
    if (body.type !== 'role.revoked' && body.type !== 'inheritance.revoked') return body;
    const first = updatesOf(body)[0] as Update;
    const isStanding = (fact: Fact): boolean => stands(draft, fact, now);
    if (body.type === 'role.revoked') {
      if (body.data.label != null || !labelledGrants(draft, first).some(isStanding)) return body;
      const terms = statedIn(draft.get(first)?.value ?? null);
      const end = Math.min(now, Math.floor(this.asOf / 1000), Date.parse(terms.expiresAt ?? '') || Infinity);
      return { type: 'role.granted', data: { ...body.data, ...terms, expiresAt: formatMilliseconds(end) } };
    }
    const parent = draft.own(first.owner, 'parent')?.value;
    const hasOthers = draft.allOwn(first.owner, 'parent').some(({ qualifier, value }) => qualifier && value);
    return parent && hasOthers
      ? { type: 'link.removed', data: { ...body.data, link: PARENT, to: idOf(parent), keepBlocks: true } }
      : body;
  }

  /** Removals go first and win a tie, so the sibling that takes a dropped row's place has to come just after. */
  private followsOwnCutoff({ type }: EventBody, update: Update): boolean {
    if (type !== 'role.granted' && type !== 'link.added') return false;
    return endersOf(this.draft, update).some(
      ({ kind, source, stamp }) =>
        (kind === 'roleCutoff' || kind === 'inheritCutoff') && source === this.source && stamp === this.asOf,
    );
  }

  private wasLackedSince(removal: Fact, markedAt = BEFORE_ALL): boolean {
    const whole = this.draft.own(sourceKey(this.source), 'listing', WHOLE);
    // Until an earlier expiry took effect, the fact was another's and in force, so nothing was marked.
    // One that was narrowed in another way stays in force, and so never counts as lacked.
    const expiry =
      canExpire(removal) && removal.value ? validityOf(removal.value).expiresAt * 1000 : BEFORE_ALL;
    return (
      whole !== undefined &&
      whole.stamp > Math.max(removal.stamp, expiry, markedAt) &&
      Number(whole.value) > (removal.notes.revision ?? 0)
    );
  }

  private note(update: Update): void {
    if (supersedes(update.value, this.asOf, this.draft.get(update))) this.put(update);
  }

  private put(update: Update): void {
    const { draft, source, asOf: stamp } = this;
    draft.put({ ...update, stamp, era: draft.era, raisedIn: null, source, eventId: null, notes: NO_NOTES });
  }
}
