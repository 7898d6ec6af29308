import type { FactCache } from '#cache';
import type { ResourceKey, View } from '#core';
import type { Snapshot } from '#store';

export function viewOf(
  snapshot: Snapshot,
  cache: FactCache,
  pause: View['pause'],
  onlyOn?: readonly ResourceKey[],
): View {
  const { version, load, facts, directory } = snapshot;
  const readNow = cache.readerAt(version, (keys) => load(keys, onlyOn));
  return {
    facts,
    directory,
    pause,
    narrowedTo: (resources) => viewOf(snapshot, cache, pause, resources),
    async read(compute) {
      await pause();
      return readNow(compute);
    },
  };
}
