import { canonicalJson, compareBytewise, type ReviewRow } from '#api';
import { identityOf, type ReviewStep } from './review.js';

type Walk = AsyncIterator<ReviewStep, void>;

/** The rows by which two walks of one subtree differ. */
export async function* changesBetween(earlier: Walk, later: Walk): AsyncGenerator<ReviewStep, void> {
  const stepOf = async (walk: Walk): Promise<ReviewStep | undefined> =>
    (await walk.next()).value ?? undefined;
  let [before, after] = [await stepOf(earlier), await stepOf(later)];
  while (before ?? after) {
    const order = before && after ? compareBytewise(before.position, after.position) : before ? -1 : 1;
    const [old, current] = [order <= 0 ? before : undefined, order >= 0 ? after : undefined];
    yield { ...((old ?? current) as ReviewStep), rows: differences(old?.rows ?? [], current?.rows ?? []) };
    if (old) before = await stepOf(earlier);
    if (current) after = await stepOf(later);
  }
}

/** To state a grant again, as a sync may, changes nothing. */
const termsOf = ({ status, until, condition, via }: ReviewRow): string =>
  canonicalJson({ status, until, condition, via });

function differences(before: readonly ReviewRow[], after: readonly ReviewRow[]): ReviewRow[] {
  const gone = new Map(before.map((row) => [identityOf(row), row]));
  const altered = after.flatMap((row): ReviewRow[] => {
    const old = gone.get(identityOf(row));
    gone.delete(identityOf(row));
    return old && termsOf(old) === termsOf(row) ? [] : [{ change: old ? 'changed' : 'added', ...row }];
  });
  return [...Array.from(gone.values(), (row) => ({ change: 'removed' as const, ...row })), ...altered];
}
