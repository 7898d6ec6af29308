const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export const DURATION = /^([1-9]\d{0,8})(ms|s|m|h|d)$/;

export const DURATION_RULE = 'a duration such as 500ms, 30s, 15m, 12h or 7d';

/** NaN if the text is no duration. */
export function millisecondsOf(duration: string): number {
  const [, amount, unit = ''] = DURATION.exec(duration) ?? [];
  return Number(amount) * (UNIT_MS[unit] ?? NaN);
}
