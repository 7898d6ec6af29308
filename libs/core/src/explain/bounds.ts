import { quote } from '#api';
import { BLOCKED, type Fact, SELF } from '../facts/fact.js';
import { idOf, principalKey, runKey, tokenKey } from '../facts/keys.js';
import { chainOf, type Delegation, isWithinLimits } from '../read/delegation.js';
import type { Path } from '../read/path.js';
import type { Question } from '../read/question.js';
import { buildRun } from '../read/run-record.js';
import type { Draft } from '../write/draft.js';

type Bound = 'delegation_revoked' | 'run_expired' | 'run_mismatch' | 'run_required' | 'outside_task';

/** Which bound on the agent the check has met, and the fact that set it. */
export async function boundOf(
  reason: Bound,
  question: Question,
  draft: Draft,
  path: Path,
): Promise<[string, Fact?]> {
  const { principal, verb, resource } = question;
  const { run, token, ...agents } = question.delegation as Delegation;
  const chain = chainOf(agents);
  await draft.loadSlots([{ owner: principalKey(principal), target: SELF }]);
  const facts = [
    ...draft.allOwn(principalKey(principal), 'agentBlock'),
    ...(await draft.related('owner', [runKey(run ?? ''), tokenKey(token ?? '')])),
  ].filter(({ value }) => value !== null);
  const name = `run ${quote(run ?? '')}`;

  if (reason === 'run_required')
    return [
      `the policy requires a started run, and ${run == null ? 'none is named' : `${name} was not started`}`,
    ];
  if (reason === 'delegation_revoked') {
    const fact = facts.find(
      ({ kind, value, qualifier }) => kind === 'agentBlock' && value === BLOCKED && chain.includes(qualifier),
    );
    return [`${quote(fact?.qualifier ?? '')} has been cut off from acting for ${quote(principal)}`, fact];
  }
  if (reason === 'outside_task') {
    const fact = facts.find(
      (each) => each.kind === 'limits' && !isWithinLimits(buildRun([each]).limits, verb, path),
    );
    return [`the limits of ${name} do not have ${quote(verb)} on or above ${quote(resource)}`, fact];
  }
  const starts = facts.filter(({ kind }) => kind === 'start');
  if (reason === 'run_expired') {
    const [first] = starts.sort((left, right) => (String(left.value) < String(right.value) ? -1 : 1));
    return [`${name} ${first ? `expired at ${String(first.value)}` : 'has expired'}`, first];
  }
  const binding = facts.find(({ kind, qualifier }) => kind === 'binding' && qualifier !== run);
  if (binding) return [`the token belongs to run ${quote(binding.qualifier)}`, binding];
  const start = starts.find(
    ({ target, qualifier }) => idOf(target) !== principal || !chain.includes(qualifier),
  ) as Fact;
  return [
    `${name} was started for ${quote(start.qualifier)}, acting for ${quote(idOf(start.target))}`,
    start,
  ];
}
