import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { ProblemDocument } from '#api';
import type { WatchMessage } from '#client';
import { Problem, request, unreachable } from './http.js';

/** The server sends a heartbeat each second. */
const SILENCE_MS = 10_000;

/** `EventSource` cannot send a key, so this reads the stream itself. It ends only by throwing. */
export async function* watch(
  since: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<WatchMessage, never> {
  const connection = new AbortController();
  const hangUp = (): void => connection.abort();
  let silence = setTimeout(hangUp, SILENCE_MS);
  try {
    const { body } = await request('GET /v1/watch', {
      query: { since },
      signal: AbortSignal.any([signal, connection.signal]),
    });
    const events: EventSourceMessage[] = [];
    const parser = createParser({ onEvent: (event) => events.push(event) });
    for (const reader = body?.pipeThrough(new TextDecoderStream()).getReader(); ;) {
      const chunk = await reader?.read().catch(() => undefined);
      if (!chunk || chunk.done) throw unreachable();
      clearTimeout(silence);
      silence = setTimeout(hangUp, SILENCE_MS);
      parser.feed(chunk.value);
      for (const event of events.splice(0)) yield messageIn(event);
    }
  } finally {
    clearTimeout(silence);
    hangUp();
  }
}

function messageIn({ event: type, data: text }: EventSourceMessage): WatchMessage {
  const data = JSON.parse(text) as ProblemDocument;
  if (type === 'problem') throw new Problem(data.code, data.detail);
  return { ...data, type } as unknown as WatchMessage;
}
