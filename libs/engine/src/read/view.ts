import type { FactCache } from '#cache';
import type { PresentView, ResourceKey, View } from '#core';
import type { ReadSession } from '../ports/sessions.js';

export function viewOf(
  session: ReadSession,
  cache: FactCache,
  pause: View['pause'],
  onlyOn?: readonly ResourceKey[],
): PresentView {
  const { head, load, facts, index } = session;
  const readNow = cache.readerAt(head, (keys) => load(keys, onlyOn));
  return {
    facts,
    index,
    pause,
    narrowedTo: (resources) => viewOf(session, cache, pause, resources),
    async read(compute) {
      await pause();
      return readNow(compute);
    },
  };
}
