import type { SaysoEvent } from '#client';
import { isObject, type Transport } from '#client/http';
import { type Claim, claimOf, type Subject } from './facts.js';
import type { State } from './state.js';

interface HeldPage {
  items: SaysoEvent[];
  cursor?: string;
}

const isHeldPage = (answer: unknown): answer is HeldPage => isObject(answer) && Array.isArray(answer.items);

const keyOf = ({ subject, fact }: Claim): string => JSON.stringify([subject, fact]);

/**
 * Doubts each fact that only one of the record and the service has, as after the loss or restore of either, and gives
 * their subjects. One that was only on its way costs an event that repeats it.
 */
export async function doubtDifferences(source: string, state: State, service: Transport): Promise<Subject[]> {
  const unmatched = new Map(state.membershipsAndSuspensions().map((claim) => [keyOf(claim), claim]));
  const unrecorded: Claim[] = [];
  for await (const event of heldBy(source, service)) {
    const claim = claimOf(source, event);
    if (claim && !unmatched.delete(keyOf(claim))) unrecorded.push(claim);
  }
  const differences = [...unrecorded, ...unmatched.values()];
  state.doubt(differences);
  return differences.map(({ subject }) => subject);
}

async function* heldBy(source: string, service: Transport): AsyncGenerator<SaysoEvent> {
  let cursor: string | undefined;
  do {
    const body = JSON.stringify({ source, cursor });
    const page = await service.json({ method: 'POST', path: '/v1/list/facts', body }, isHeldPage);
    yield* page.items;
    cursor = page.cursor;
  } while (cursor !== undefined);
}
