import { isJsonObject, type JsonObject, PARENT } from '#api';
import {
  type Application,
  applyEvent,
  type Arrival,
  bringBack,
  ERASURE_IN_USE,
  type Event,
  isErased,
  isPersonInLinks,
  markErased,
  moveToPseudonym,
  type Policy,
  principalKey,
  resourceKey,
  SELF,
  updatesOf,
  welcomes,
} from '#core';
import type { DeadLetter } from '../ports/sessions.js';
import { aliasOf, concealed, Eraser, isPseudonym } from '../pseudonyms/eraser.js';
import type { Transaction } from '../store/transaction.js';
import { addToBacklog } from './backlog.js';
import { letterWithout } from './dead-letter.js';

/** Undoes a trial. */
class Welcomed extends Error {}

/** What one write does about erasures: it makes them, and keeps the ids of earlier ones out of the store. */
export class ErasingWrite {
  /** By the origin of the event that `unnamed` made of it. */
  private readonly originals = new WeakMap<Event['origin'], { event: Event; erasers: readonly Eraser[] }>();

  constructor(
    private readonly transaction: Transaction,
    private readonly policy: Policy,
  ) {}

  /** Needs `prepareFor`. Until the first erasure, a write has nothing to look up. */
  get isNeeded(): boolean {
    return this.transaction.draft.get(ERASURE_IN_USE) !== undefined;
  }

  /** Loads what many events will read in one go. */
  async prepare(events: readonly Event[]): Promise<void> {
    const { draft } = this.transaction;
    const leavers = events.flatMap(({ type, data }) => (type === 'principal.erased' ? data.principal : []));
    if (leavers.length === 0 && !this.isNeeded) return;
    const ids = new Set(events.flatMap(idsIn));
    await draft.loadSlots(
      Array.from(ids, (id) => ({ owner: principalKey(aliasOf(id).pseudonym), target: SELF })),
    );
    const keys = leavers.flatMap((id) => [
      principalKey(id),
      resourceKey(id),
      resourceKey(aliasOf(id).pseudonym),
    ]);
    for (const relation of ['owner', 'target', 'parent'] as const) await draft.related(relation, keys);
  }

  /** The event with the pseudonym of anyone in it who was erased. */
  async unnamed(event: Event): Promise<Event> {
    const { draft } = this.transaction;
    const erasers: Eraser[] = [];
    for (const alias of idsIn(event).map(aliasOf)) {
      if (!(await isErased(draft, alias))) continue;
      const { link, to } = event.data as JsonObject;
      const inLinks =
        typeof link === 'string' &&
        (await isPersonInLinks(draft, this.policy, alias, to === alias.id ? link : undefined));
      erasers.push(new Eraser({ ...alias, inLinks }));
    }
    const result = erasers.reduce(rewritten, event);
    if (result !== event) this.originals.set(result.origin, { event, erasers });
    return result;
  }

  /** Likewise for a refused record, as far as its events could be read. */
  async unnamedLetter(letter: DeadLetter, inputs: readonly unknown[]): Promise<DeadLetter> {
    const named = inputs.map(
      (input) => isJsonObject(input) && isJsonObject(input.data) && input.data.principal,
    );
    for (const alias of this.isNeeded ? named.filter((id) => typeof id === 'string').map(aliasOf) : []) {
      if (await isErased(this.transaction.draft, alias))
        letter = letterWithout(letter, new Eraser({ ...alias, inLinks: false }));
    }
    return letter;
  }

  /** Whether `unnamed` made this event, or one that it is a copy of. */
  hasUnnamed({ origin }: Event): boolean {
    return this.originals.has(origin);
  }

  /** What a repeat of the event may be remembered as. The first is what it is to be remembered as from now on. */
  identitiesOf({ identity }: Event): string[] {
    if (identity === undefined) return [];
    return this.isNeeded ? [concealed(identity), identity] : [identity];
  }

  /** As `applyEvent`, for an event that has been through `unnamed`. */
  apply(event: Event, arrival: Arrival): Promise<Application> {
    return event.type === 'principal.erased' || this.hasUnnamed(event)
      ? this.applyAboutErased(event, arrival)
      : applyEvent(this.transaction.draft, event, arrival, this.policy);
  }

  private async applyAboutErased(event: Event, arrival: Arrival): Promise<Application> {
    const { transaction, policy } = this;
    const { draft } = transaction;
    const { event: original = event, erasers = [] } = this.originals.get(event.origin) ?? {};
    if (original.type === 'principal.erased')
      return this.erase(original.data.principal, await applyEvent(draft, event, arrival, policy));

    const newcomers = erasers.filter((eraser) => isAbout(original, eraser));
    if (newcomers.length === 0) return applyEvent(draft, event, arrival, policy);
    try {
      return await draft.allOrNothing(async () => {
        const application = await applyEvent(draft, event, arrival, policy);
        if (newcomers.some(({ erasure }) => welcomes(draft, policy, erasure.pseudonym, application)))
          throw new Welcomed();
        return application;
      });
    } catch (error) {
      if (!(error instanceof Welcomed)) throw error;
      for (const { erasure } of newcomers) await bringBack(draft, policy, erasure);
      const { time, copied } = event;
      return applyEvent(draft, await this.unnamed({ ...original, time, copied }), arrival, policy);
    }
  }

  private async erase(id: string, deletion: Application): Promise<Application> {
    const { transaction, policy } = this;
    const { draft } = transaction;
    // An export states an erasure by its pseudonym.
    if (isPseudonym(id))
      return (await markErased(draft, id, deletion)) ? { ...deletion, outcome: 'applied' } : deletion;

    const alias = aliasOf(id);
    const erasure = { ...alias, inLinks: await isPersonInLinks(draft, policy, alias) };
    const eraser = new Eraser(erasure);
    const application = {
      ...deletion,
      event: rewritten(deletion.event, eraser),
      warnings: deletion.warnings.map((text) => eraser.text(text)),
    };
    await moveToPseudonym(draft, erasure, erasure.inLinks);
    await markErased(draft, erasure.pseudonym, application);
    addToBacklog(transaction, erasure);
    transaction.erased.set(erasure.pseudonym, id);
    return { ...application, outcome: 'applied' };
  }
}

/** The ids that may be people's. */
function idsIn({ data, origin }: Event): string[] {
  const { principal, actor, link, resource, to } = data as JsonObject;
  const linked = link === undefined || link === PARENT ? [] : [resource, to];
  return [...new Set([principal, actor, origin.author?.by, ...linked])].filter(
    (id) => typeof id === 'string',
  );
}

function isAbout({ data }: Event, { erasure: { id, inLinks } }: Eraser): boolean {
  const { principal, resource, to } = data as JsonObject;
  return principal === id || (inLinks && (resource === id || to === id));
}

function rewritten(event: Event, eraser: Eraser): Event {
  const { origin } = event;
  const result = {
    ...event,
    data: eraser.data(event.data),
    origin: {
      ...origin,
      eventId: eraser.eventId(origin.eventId),
      author: origin.author && eraser.statement(origin.author),
    },
  } as Event;
  return { ...result, updates: updatesOf(result) };
}
