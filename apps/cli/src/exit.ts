/** A script must be able to tell "no" from "no answer", so nothing but a denial or a failed test ends with 1. */
export const EXIT = { ok: 0, denied: 1, failed: 2 } as const;
