import { compareBytewise } from './text.js';

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(inner, levels - 1));
}

/** From 2^53 up, neighbouring integers are read as one number. */
export function holdsInexactInteger(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === 'object' && value !== null && Object.values(value).some(holdsInexactInteger);
}

/** Equal values give equal text, whatever order their keys came in. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_key, inner: unknown) =>
    isJsonObject(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([left], [right]) => compareBytewise(left, right)))
      : inner,
  );
}

/** Counts its values at every level, but no further than it has to. */
export function holdsMoreValuesThan(value: unknown, limit: number): boolean {
  const unopened = [value];
  let count = 0;
  while (unopened.length > 0) {
    const next = unopened.pop();
    if (typeof next !== 'object' || next === null) continue;
    const members: unknown[] = Array.isArray(next) ? next : Object.values(next);
    if ((count += members.length) > limit) return true;
    for (const member of members) if (typeof member === 'object') unopened.push(member);
  }
  return false;
}
