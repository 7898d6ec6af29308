import { FactCache } from '#cache';
import type { PresentView, Reader, RecordKey, View } from '#core';
import type { ReadSession } from '../ports/sessions.js';
import { overdueFromNow } from '../runtime/overdue.js';

export function viewOf(
  session: ReadSession,
  cache: FactCache,
  pause: View['pause'],
  likelyAgain?: (key: RecordKey) => boolean,
): PresentView {
  const { head, load, facts, index } = session;
  const [whole, isOverdue] = [cache.readerAt(head, load, likelyAgain), overdueFromNow()];
  const over = (reader: Reader['read']): PresentView => ({
    facts,
    index,
    pause,
    isOverdue,
    narrowedTo: (resources) => over(whole.over((keys) => load(keys, resources))),
    async read(compute) {
      await pause();
      return reader(compute);
    },
  });
  return over(whole.read);
}
