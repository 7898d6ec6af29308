import { setImmediate } from 'node:timers/promises';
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
export async function* heldPagesOf(transport: Transport, source: string): AsyncGenerator<Page> {
  const fetch = (cursor: string | undefined): Promise<Page> => {
    const page = transport.json(
      { method: 'POST', path: '/v1/list/facts', body: JSON.stringify({ source, cursor }) },
      isPage,
    );
    // The reader may stop before it gets to this one.
    page.catch(() => undefined);
    return page;
  };
  for (let next: Promise<Page> | undefined = fetch(undefined); next;) {
    const { revision, items, cursor }: Page = await next;
    next = cursor === undefined ? undefined : fetch(cursor);
    // Lets the request leave, so that the service works on the next page while this one is read.
    await setImmediate();
    yield { revision, items: items.filter(({ type }) => type !== 'principal.suspended') };
  }
}

export async function* factsHeldBy(transport: Transport, source: string): AsyncGenerator<HeldFact> {
  for await (const { items } of heldPagesOf(transport, source)) yield* items;
}
