import type { AuditPlace } from '../ports/audit-stream.js';

/**
 * Where a reader goes on, or undefined if it has missed an entry. Each of `prunings` is the furthest place from which
 * one pruning took an entry. Entries go by their times, so that may lie beyond some that are still kept.
 */
export function resumeAfter(
  place: AuditPlace | undefined,
  prunings: readonly AuditPlace[],
): AuditPlace | undefined {
  const pruning = Math.max(0, ...prunings.map((each) => each.pruning));
  if (!place) return { position: 0, id: '', pruning };
  const tookUnread = ({ position, id, pruning: when }: AuditPlace): boolean =>
    when > place.pruning && (position > place.position || (position === place.position && id > place.id));
  return prunings.some(tookUnread) ? undefined : { ...place, pruning };
}
