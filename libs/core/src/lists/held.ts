import { type ResourceKey, resourceKey, type SubjectKey } from '../facts/keys.js';
import { type Held, HeldTogether } from '../read/held.js';
import { heldOn } from '../read/records.js';
import type { SubjectRecord } from '../read/subject-record.js';
import { readEach, type View } from '../view.js';
import { batchesAfter, LARGE_BATCH } from './page.js';

/** The resources on which a large subject may have a grant or a block, a few at a time. */
export function resourcesHeldBy({ index }: View, subject: SubjectKey): AsyncGenerator<ResourceKey[]> {
  return batchesAfter(
    resourceKey(''),
    (after, limit) => index.heldBy([subject], { after, limit }),
    LARGE_BATCH,
  );
}

/** All that the subject holds, a part at a time. */
export async function* partsHeldBy(view: View, subject: SubjectRecord): AsyncGenerator<Held> {
  if (subject.held) {
    yield subject.held;
    return;
  }
  for await (const resources of resourcesHeldBy(view, subject.key))
    yield new HeldTogether().add(
      await readEach(view, resources, (world, on) => [heldOn(world, subject, on)]),
    );
}
