/** Half the client's default timeout. */
const OVERDUE_MS = 5000;

/** Tells whether whoever asks now has waited long enough for some answer. */
export function overdueFromNow(): () => boolean {
  const dueAt = performance.now() + OVERDUE_MS;
  return () => performance.now() >= dueAt;
}
