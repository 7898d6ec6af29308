import { type AgentsAnswer, BEFORE_ALL, formatMilliseconds, formatStamp, type TaskLimit } from '#api';
import { idOf, principalKey } from '../facts/keys.js';
import { buildRun } from '../read/run-record.js';
import { groupBy, type PresentView } from '../view.js';

export type OpenRun = AgentsAnswer['items'][number]['runs'][number] & { readonly actors: readonly string[] };

/** The principal's started runs that have not ended, newest first. */
export async function openRunsOf(
  { index, facts }: PresentView,
  principal: string,
  limit: number,
  now: number,
): Promise<OpenRun[]> {
  const starts = await index.openStarts(principalKey(principal), formatMilliseconds(now), limit);
  const runs = [...new Set(starts.map(({ owner }) => owner))];
  const records = groupBy(await facts.related('owner', runs, BEFORE_ALL), ({ owner }) => owner);
  return runs.flatMap((run) => {
    const own = (records.get(run) ?? []).sort((left, right) => left.stamp - right.stamp);
    const { expiresAt, actors } = buildRun(own);
    if (expiresAt <= now) return [];
    return {
      run: idOf(run),
      actors,
      startedAt: formatStamp(own[0]?.stamp ?? 0),
      ...(expiresAt < Infinity && { expiresAt: formatMilliseconds(expiresAt) }),
      limits: own.flatMap(({ kind, value }) =>
        kind === 'limits' && value ? [JSON.parse(value) as TaskLimit[]] : [],
      ),
    };
  });
}
