import { Injectable } from '@nestjs/common';
import {
  type ApiKey,
  chunksOf,
  type CloudEvent,
  type Draft,
  type Fact,
  loadSurroundings,
  restate,
  type Slot,
  stands,
  validate,
} from '#core';
import { Store } from '#store';
import { Cursors } from '../lists/cursor.js';
import { Reads } from '../reads/reads.js';
import { Surveys } from '../reads/surveys.js';
import { heldRequestSchema } from './schemas.js';

export interface HeldPage {
  readonly revision: string;
  readonly items: CloudEvent[];
  readonly cursor: string | undefined;
}

/** Lists the grants, memberships, parents and suspensions in force that a source's events made. */
@Injectable()
export class Held {
  constructor(
    private readonly reads: Reads,
    private readonly surveys: Surveys,
    private readonly store: Store,
  ) {}

  async page(caller: ApiKey, input: unknown): Promise<HeldPage> {
    const { source, cursor } = validate(heldRequestSchema, input, 'invalid_request');
    const cursors = new Cursors(this.store.cursorKey, 'cursor', { source });
    const [owner, target] = cursors.read(cursor)?.split('\n') ?? [];
    const after = owner === undefined ? undefined : ({ owner, target } as Slot);
    const demand = this.reads.demandOf({});
    const { value, revision } = await this.surveys.answer(caller, demand, async (view, snapshot) => {
      const { addresses, last } = await snapshot.stretchOf(source, after);
      const { draft } = snapshot.rehearsal;
      const items: CloudEvent[] = [];
      for (const chunk of chunksOf(addresses, 1000)) {
        await view.pause();
        await draft.loadSlots(chunk);
        const facts = chunk.flatMap((address) => draft.get(address) ?? []);
        await loadSurroundings(draft, facts);
        const standing = facts.filter((fact) => stands(draft, fact, Date.now()));
        items.push(...standing.flatMap((fact) => eventOf(draft, fact) ?? []));
      }
      return { items, cursor: cursors.write(last && `${last.owner}\n${last.target}`) };
    });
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
