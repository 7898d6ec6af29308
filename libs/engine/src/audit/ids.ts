import { randomBytes } from 'node:crypto';

const TIME_DIGITS = 12;

const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, '0');

/** Sorts after the ids of earlier milliseconds, and before those of this one. */
export function firstAuditIdAt(milliseconds: number): string {
  return hex(Math.max(milliseconds, 0), TIME_DIGITS);
}

/** In milliseconds. */
export function timeOfAuditId(id: string): number {
  return parseInt(id.slice(0, TIME_DIGITS), 16);
}

/** Makes ids that sort by time and then in the order made, and that no other node makes. */
export function auditIds(): (milliseconds: number) => string {
  const writer = randomBytes(6).toString('hex');
  let count = 0;
  return (milliseconds) => `${firstAuditIdAt(milliseconds)}${writer}${hex(count++ % 2 ** 32, 8)}`;
}
