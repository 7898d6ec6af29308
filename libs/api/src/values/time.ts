/** Microseconds since the Unix epoch. Exact in a double until the year 2255. */
export type Stamp = number;

/** Earlier than every stamp. */
export const BEFORE_ALL: Stamp = -1;

/** How far the clocks of senders are allowed to disagree with ours. */
export const MAX_SKEW: Stamp = 60_000_000;

const RFC_3339 = /^(\d{4}-\d\d-\d\d)[T ]((?:[01]\d|2[0-3]):\d\d):([0-5]\d|60)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)$/i;
const FIRST_MILLISECOND = Date.parse('0000-01-01T00:00:00.000Z');
const LAST_MILLISECOND = Date.parse('9999-12-31T23:59:59.999Z');

export interface Instant {
  /** Since the Unix epoch. */
  readonly milliseconds: number;
  /** Within that millisecond. */
  readonly microseconds: number;
}

/** The events of a batch, and the facts of a listing, mostly have the time of the one before. */
function rememberingLast<Input, Output>(compute: (input: Input) => Output): (input: Input) => Output {
  let last: { input: Input; output: Output } | undefined;
  return (input) => (last?.input === input ? last : (last = { input, output: compute(input) })).output;
}

export const parseInstant: (text: string) => Instant | undefined = rememberingLast(instantIn);

function instantIn(text: string): Instant | undefined {
  const match = RFC_3339.exec(text);
  if (!match) return undefined;
  const [, day = '', minute = '', second = '', fraction = '', zone = ''] = match;
  const startOfMinute = Date.parse(`${day}T${minute}:00${zone.toUpperCase()}`);
  // Date.parse rolls 30 February over into March.
  const dayOfMonth = Number(day.slice(-2));
  if (Number.isNaN(startOfMinute) || (dayOfMonth > 28 && new Date(day).getUTCDate() !== dayOfMonth))
    return undefined;
  const digits = fraction.padEnd(6, '0');
  return {
    milliseconds: startOfMinute + Number(second) * 1000 + Number(digits.slice(0, 3)),
    microseconds: Number(digits.slice(3, 6)),
  };
}

export function stampOf(milliseconds: number, microseconds = 0): Stamp {
  return milliseconds * 1000 + microseconds;
}

/** UTC with a four-digit year, so that these strings sort as their times do. */
export function formatMilliseconds(milliseconds: number): string {
  return new Date(Math.min(Math.max(milliseconds, FIRST_MILLISECOND), LAST_MILLISECOND)).toISOString();
}

export const formatStamp: (stamp: Stamp) => string = rememberingLast(textOfStamp);

function textOfStamp(stamp: Stamp): string {
  const microseconds = stamp % 1000;
  const toMillisecond = formatMilliseconds((stamp - microseconds) / 1000);
  return `${toMillisecond.slice(0, -1)}${String(microseconds).padStart(3, '0')}Z`;
}
