/** What the policy says of the calls that need a person. */
import { z } from 'zod';
import { type Place, type PolicyDocument, quote, SaysoError } from '#api';
import type { Condition } from './conditions/condition.js';
import { append } from './read/bare-fact.js';

export interface ApprovalRule {
  readonly when: Condition | undefined;
  readonly after: readonly string[] | undefined;
}

export interface ApprovalRules {
  /** By verb. */
  readonly approvals: ReadonlyMap<string, readonly ApprovalRule[]>;
  /** Those that some rule names in `after`, so that their use has to be recorded. */
  readonly trackedVerbs: ReadonlySet<string>;
}

/** A misspelt verb is refused, since the real one would need nobody. */
export function compileApprovals(
  { approvals: written = [] }: PolicyDocument,
  known: ReadonlySet<string>,
  conditionOf: (source: string, place: Place) => Condition,
): ApprovalRules {
  const approvals = new Map<string, ApprovalRule[]>();
  for (const [index, { verbs, when, after }] of written.entries()) {
    for (const [field, named = []] of Object.entries({ verbs, after })) {
      const position = named.findIndex((verb) => !known.has(verb));
      if (position === -1) continue;
      const place = ['approvals', index, field, position];
      const problem = `${quote(String(named[position]))} is not a verb of the policy`;
      throw new SaysoError('invalid_policy', `${z.core.toDotPath(place)}: ${problem}`, { place });
    }
    const condition = when === undefined ? undefined : conditionOf(when, ['approvals', index, 'when']);
    for (const verb of verbs) append(approvals, verb, { when: condition, after });
  }
  return { approvals, trackedVerbs: new Set(written.flatMap(({ after = [] }) => after)) };
}
