import type { Described } from '../conditions/variables.js';
import { principalKey } from '../facts/keys.js';
import { subjectsOf } from '../read/groups.js';
import { describePrincipal } from '../read/judge.js';
import type { SubjectRecord } from '../read/subject-record.js';
import { type Both, onBoth, type WholeSubject, type Worlds } from './worlds.js';

export interface Person {
  readonly id: string;
  /** Those of the principal and its groups that hold anything. Empty while it is suspended. */
  readonly subjects: Both<WholeSubject[]>;
  readonly described: Both<Described>;
  readonly changesProperties: boolean;
  /** People with the same likeness gain and lose the same. */
  readonly likeness: string;
}

/** What is worked out at once, unless one person holds more. */
const HOLDINGS_AT_A_TIME = 10_000;

const sizeOf = ({ held }: SubjectRecord): number =>
  held ? held.grants.size + held.displaced.size + held.blocks.size : Infinity;

export async function peopleOf(
  worlds: Worlds,
  ids: readonly string[],
  isLinked: (id: string) => boolean,
  now: number,
): Promise<Person[]> {
  const hasConditions = worlds.policies.some(({ conditions }) => conditions.length > 0);
  const found = await worlds.each(ids, (both, id) => {
    const key = principalKey(id);
    const [before, after] = onBoth(both, (world) => world(key));
    const holders = onBoth(both, (world) =>
      world(key).suspended ? [] : [...subjectsOf(world, key, now)].filter(([, record]) => sizeOf(record) > 0),
    );
    const holderKeys = holders.map((side) => side.map(([holder]) => holder).sort());
    return [
      {
        id,
        subjects: onBoth(holders, (side) => side.map(([, record]) => record)),
        described: onBoth(both, (world) => describePrincipal(world, id)),
        changesProperties: before.properties !== after.properties,
        likeness: JSON.stringify([holderKeys, hasConditions || isLinked(id) ? id : null]),
      },
    ];
  });
  const people: Person[] = [];
  for (const { subjects, ...person } of found)
    people.push({
      ...person,
      subjects: [await worlds.whole(subjects[0], 0), await worlds.whole(subjects[1], 1)],
    });
  return people;
}

/** The people in order, in batches that hold a bounded amount. Those for whom `isKnown` holds take no room. */
export function* batchesOf(
  people: readonly Person[],
  isKnown: (person: Person) => boolean,
): Generator<Person[]> {
  let batch: Person[] = [];
  let holdings = 0;
  for (const person of people) {
    batch.push(person);
    if (!isKnown(person)) for (const record of person.subjects.flat()) holdings += sizeOf(record);
    if (holdings < HOLDINGS_AT_A_TIME) continue;
    yield batch;
    [batch, holdings] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
