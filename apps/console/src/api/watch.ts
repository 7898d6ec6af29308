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
    let unfinished = '';
    for (const reader = body?.pipeThrough(new TextDecoderStream()).getReader(); ;) {
      const chunk = await reader?.read().catch(() => undefined);
      if (!chunk || chunk.done) throw unreachable();
      clearTimeout(silence);
      silence = setTimeout(hangUp, SILENCE_MS);
      const blocks = (unfinished + chunk.value).split('\n\n');
      unfinished = blocks.pop() ?? '';
      for (const block of blocks) yield messageIn(block);
    }
  } finally {
    clearTimeout(silence);
    hangUp();
  }
}

function messageIn(block: string): WatchMessage {
  const lines = block.split('\n');
  const field = (name: string): string =>
    lines.find((line) => line.startsWith(`${name}: `))?.slice(name.length + 2) ?? '';
  const [type, data] = [field('event'), JSON.parse(field('data')) as { code: string; detail: string }];
  if (type === 'problem') throw new Problem(data.code, data.detail);
  return { ...data, type } as unknown as WatchMessage;
}
