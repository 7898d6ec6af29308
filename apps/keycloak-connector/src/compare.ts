import { pagesOf, type SaysoEvent } from '#client';
import { isObject, type Transport } from '#client/http';
import { idOf, kindOf, type Subject, type SubjectFact, subjectFactOf } from './facts.js';
import type { Reader } from './mirror.js';
import type { State } from './state.js';

interface HeldPage {
  items: SaysoEvent[];
  cursor?: string;
}

const SAMPLE = 50;

const isHeldPage = (answer: unknown): answer is HeldPage => isObject(answer) && Array.isArray(answer.items);

const keyOf = ({ subject, fact }: SubjectFact): string => JSON.stringify([subject, fact]);

/**
 * Doubts each fact that only one of the record and the service has, as after the loss or restore of either, and gives
 * their subjects. One that was only on its way costs an event that repeats it.
 */
export async function doubtDifferences(
  source: string,
  state: State,
  service: Transport,
  reader: Reader,
): Promise<Subject[]> {
  const unmatched = new Map(state.membershipsAndSuspensions().map((each) => [keyOf(each), each]));
  const unrecorded: SubjectFact[] = [];
  for await (const event of heldBy(source, service)) {
    const stated = subjectFactOf(source, event);
    if (stated && !unmatched.delete(keyOf(stated))) unrecorded.push(stated);
  }
  await refuseStrangers(source, unrecorded, reader);
  const differences = [...unrecorded, ...unmatched.values()];
  state.doubt(differences);
  return differences.map(({ subject }) => subject);
}

/**
 * Another system under the same name would take all of these users for deleted. In the right one, something that
 * they name exists: at least the role that every user has.
 */
async function refuseStrangers(
  source: string,
  stated: readonly SubjectFact[],
  reader: Reader,
): Promise<void> {
  const sample = stated
    .filter(({ subject, fact }) => kindOf(subject) === 'user' && fact !== 'suspended')
    .slice(0, SAMPLE);
  if (sample.length === 0) return;
  const { facts } = await reader.read([
    ...new Set(sample.flatMap(({ subject, fact }) => [subject, idOf(fact) as Subject])),
  ]);
  if ([...facts.values()].some((each) => each.includes('exists'))) return;
  throw new Error(
    `the service has users and groups of ${source} of which none was found; if they are another realm's, pass a --source of its own`,
  );
}

async function* heldBy(source: string, service: Transport): AsyncGenerator<SaysoEvent> {
  const pages = pagesOf((cursor) =>
    service.json(
      { method: 'POST', path: '/v1/list/facts', body: JSON.stringify({ source, cursor }) },
      isHeldPage,
    ),
  );
  for await (const { items } of pages) yield* items;
}
