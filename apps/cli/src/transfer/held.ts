import { pagesOf } from '#client';
import { isObject, type JsonObject, type Transport } from '#client/http';

export interface HeldFact {
  readonly type: string;
  readonly time: string;
  readonly data: JsonObject;
}

interface Page {
  readonly revision: string;
  readonly items: HeldFact[];
  readonly cursor?: string;
}

const isPage = (answer: unknown): answer is Page => isObject(answer) && Array.isArray(answer.items);

/** The grants, memberships, links and parents in force that the source's events made, each as the event that states it. */
export async function* factsHeldBy(
  transport: Transport,
  source: string,
  onPage?: (revision: string) => void,
): AsyncGenerator<HeldFact> {
  const pages = pagesOf((cursor) =>
    transport.json(
      { method: 'POST', path: '/v1/list/facts', body: JSON.stringify({ source, cursor }) },
      isPage,
    ),
  );
  for await (const { revision, items } of pages) {
    onPage?.(revision);
    yield* items.filter(({ type }) => type !== 'principal.suspended');
  }
}
