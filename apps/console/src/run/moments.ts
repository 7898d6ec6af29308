import type { AuditEntry } from '#client';

/** Calls in a row that asked the same and were told the same. */
export interface Moment {
  key: string;
  entry: AuditEntry;
  times: number;
  /** The last answer that this one overturns. */
  before?: AuditEntry;
}

/** Any other reason denies every resource, and so overturns an allow of any. */
const ABOUT_ONE_QUESTION = [
  'granted',
  'blocked',
  'originator_not_entitled',
  'unknown_verb',
  'scope_missing',
  'outside_task',
  'approval_required',
];

const questionOf = ({ principal, verb, resource }: AuditEntry): string =>
  JSON.stringify([principal, verb, resource]);

const callOf = (entry: AuditEntry): string => JSON.stringify([questionOf(entry), entry.actor, entry.reason]);

/** Both are oldest first. */
export function momentsOf(entries: readonly AuditEntry[]): Moment[] {
  const moments: Moment[] = [];
  const lastAnswers = new Map<string, AuditEntry>();
  for (const [index, entry] of entries.entries()) {
    const [previous, latest] = [entries[index - 1], moments.at(-1)];
    const anyAllow = previous?.allowed && !ABOUT_ONE_QUESTION.includes(entry.reason) ? previous : undefined;
    const earlier = lastAnswers.get(questionOf(entry)) ?? anyAllow;
    lastAnswers.set(questionOf(entry), entry);
    if (latest && callOf(latest.entry) === callOf(entry)) latest.times++;
    else
      moments.push({
        key: entry.time + callOf(entry),
        entry,
        times: 1,
        before: earlier?.reason === entry.reason ? undefined : earlier,
      });
  }
  return moments;
}
