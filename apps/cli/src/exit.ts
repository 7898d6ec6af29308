/** A script must be able to tell "no" from "no answer", so nothing but a denial or a failed test ends with 1. */
export const EXIT = { ok: 0, denied: 1, failed: 2, pastAllow: 3 } as const;

/** A past answer never ends with 0, which a script would take for leave to act. */
export function exitCodeOf({ allowed, reason }: { allowed: boolean; reason: string }): number {
  if (allowed) return EXIT.ok;
  return reason === 'granted' ? EXIT.pastAllow : EXIT.denied;
}
