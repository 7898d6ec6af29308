import type { Provenance } from '#client';

export function describeProvenance({ revision, feedBypassed, past, at }: Provenance): string {
  return `${past ? `in the past: ${at}, ` : ''}revision ${revision}${feedBypassed ? ', feed bypassed' : ''}`;
}
