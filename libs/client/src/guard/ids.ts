const MAX_BYTES = 512;
/** In a Unicode pattern, only a surrogate without its partner is of the category Cs. */
const FORBIDDEN = /[\p{Cc}\p{Cs}]/u;

export const ID_RULE = `must be a string of 1 to ${MAX_BYTES} bytes without control characters`;

/** Sayso's own rule, applied early so that each bad id is blamed on its source. */
export function isId(value: unknown): value is string {
  if (typeof value !== 'string' || value === '') return false;
  return Buffer.byteLength(value) <= MAX_BYTES && !FORBIDDEN.test(value);
}
