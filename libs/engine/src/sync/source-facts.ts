import { chunksOf, type CloudEvent, sourceFactsRequestSchema, validate } from '#api';
import { type ApiKey, type Draft, type Fact, loadSurroundings, restate, type Slot, stands } from '#core';
import type { Clock } from '../ports/clock.js';
import { Cursors } from '../read/cursor.js';
import { Reads } from '../read/reads.js';

export interface SourceFactPage {
  readonly revision: string;
  readonly items: CloudEvent[];
  readonly cursor: string | undefined;
}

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
    const { value, revision } = await this.reads.scan(
      caller,
      consistency,
      async ({ view, session, rehearsal }) => {
        const { addresses, last } = await session.stretchOf(source, after);
        const { draft } = rehearsal;
        const items: CloudEvent[] = [];
        for (const chunk of chunksOf(addresses, 1000)) {
          await view.pause();
          await draft.loadSlots(chunk);
          const facts = chunk.flatMap((address) => draft.get(address) ?? []);
          await loadSurroundings(draft, facts);
          const standing = facts.filter((fact) => stands(draft, fact, this.clock.now()));
          items.push(...standing.flatMap((fact) => eventOf(draft, fact) ?? []));
        }
        return { items, cursor: cursors.write(last && `${last.owner}\n${last.target}`) };
      },
    );
    return { revision, ...value };
  }
}

/** A parent comes as an upsert, as a listing has it, unless its resource has no type. */
function eventOf(draft: Draft, fact: Fact): CloudEvent | undefined {
  return restate({
    ...fact,
    ownerType: draft.own(fact.owner, 'type')?.value ?? null,
    ownerTypeStamp: fact.stamp,
  });
}
