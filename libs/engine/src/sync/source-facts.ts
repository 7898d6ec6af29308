import { type CloudEvent, sourceFactsRequestSchema, validate } from '#api';
import {
  type ApiKey,
  Draft,
  type Fact,
  loadSurroundings,
  type Policy,
  restate,
  type Slot,
  standsUnder,
} from '#core';
import type { Clock } from '../ports/clock.js';
import type { ReadSession, Stretch } from '../ports/sessions.js';
import { Cursors } from '../read/cursor.js';
import { Reads } from '../read/reads.js';
import { perform, sourceOf } from '../store/fact-reads.js';

export interface SourceFactPage {
  readonly revision: string;
  readonly items: CloudEvent[];
  readonly cursor: string | undefined;
}

const STRETCHES_PER_PAGE = 4;

/** Lists the grants, memberships, links, parents and suspensions in force that a source's events made. */
export class SourceFacts {
  constructor(
    private readonly reads: Reads,
    private readonly cursorKey: Buffer,
    private readonly clock: Clock,
  ) {}

  async page(caller: ApiKey, input: unknown): Promise<SourceFactPage> {
    const { source, cursor } = validate(sourceFactsRequestSchema, input, 'invalid_request');
    const cursors = new Cursors(this.cursorKey, 'cursor', { source });
    const [owner, target] = cursors.read(cursor)?.split('\n') ?? [];
    const after = owner === undefined ? undefined : ({ owner, target } as Slot);
    const consistency = this.reads.consistencyOf({});
    const { value, revision } = await this.reads.scan(caller, consistency, async ({ view, session }) => {
      const policy = await view.read((world) => world('policy'));
      const items: CloudEvent[] = [];
      let stretch = session.stretchOf(source, after);
      for (let left = STRETCHES_PER_PAGE - 1; ; left--) {
        const read = await stretch;
        const { last } = read;
        const goesOn = last !== undefined && left > 0;
        // The store reads the next stretch while this one is judged.
        if (goesOn) stretch = session.stretchOf(source, last);
        const [events] = await Promise.all([eventsIn(session, read, policy, this.clock.now()), stretch]);
        items.push(...events);
        if (!goesOn) return { items, cursor: cursors.write(last && `${last.owner}\n${last.target}`) };
        await view.pause();
      }
    });
    return { revision, ...value };
  }
}

async function eventsIn(
  session: ReadSession,
  { addresses, owned }: Stretch,
  policy: Policy,
  now: number,
): Promise<CloudEvent[]> {
  const draft = await draftOf(session, owned);
  await draft.loadSlots(addresses);
  const facts = addresses.flatMap((address) => draft.get(address) ?? []);
  await loadSurroundings(draft, facts);
  return facts.flatMap((fact) => (standsUnder(policy, draft, fact, now) && eventOf(draft, fact)) || []);
}

/** It starts with the facts that have been read already. */
async function draftOf({ facts, head }: ReadSession, owned: Stretch['owned']): Promise<Draft> {
  let known = owned?.facts;
  const source = sourceOf((read) => (known ? Promise.resolve(known) : perform(facts, read)));
  const draft = new Draft(source, head.era, head.revision);
  if (owned) await draft.loadRelated('owner', owned.owners);
  known = undefined;
  return draft;
}

/** A parent comes as an upsert, as a listing has it, unless its resource has no type. */
function eventOf(draft: Draft, fact: Fact): CloudEvent | undefined {
  const { owner, target, kind, qualifier, value, stamp, era, source, eventId, author } = fact;
  const ownerType = kind === 'parent' ? (draft.own(owner, 'type')?.value ?? null) : null;
  // Spelt out, since to spread it would take a fifth of a page's time.
  return restate({
    owner,
    target,
    kind,
    qualifier,
    value,
    stamp,
    era,
    source,
    eventId,
    author,
    ownerType,
    ownerTypeStamp: stamp,
  });
}
