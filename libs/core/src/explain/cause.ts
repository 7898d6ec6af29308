import { quote, type Reason } from '#api';
import { type FactKind, SELF } from '../facts/fact.js';
import { principalKey, type RecordKey, runKey } from '../facts/keys.js';
import { chainOf } from '../read/delegation.js';
import type { Question } from '../read/question.js';
import { suspensionsAmong } from '../read/suspension.js';
import type { Path } from '../read/path.js';
import type { Draft } from '../write/draft.js';
import { obstacle, type Obstacle } from './explanation.js';
import { boundOf } from './bounds.js';
import { nameOf } from './lapses.js';
import { breakIn } from './places.js';

/** What lies behind a denial's reason. */
export async function causeOf(
  reason: Exclude<Reason, 'granted' | 'blocked' | 'approval_required'>,
  question: Question,
  draft: Draft,
  path: Path,
): Promise<Obstacle> {
  const { principal, verb, resource, delegation } = question;
  const found = async (kind: FactKind, owners: RecordKey[], predicate: string): Promise<Obstacle> => {
    await draft.loadSlots(owners.map((owner) => ({ owner, target: SELF })));
    const [fact] = owners
      .map((owner) => draft.inSlot({ owner, target: SELF }, kind))
      .flatMap((facts) => (kind === 'suspension' ? suspensionsAmong(facts) : facts));
    const hold = fact?.qualifier ? `, under the hold ${quote(fact.qualifier)}` : '';
    return obstacle(reason as Obstacle['kind'], `${nameOf(fact?.owner ?? '')} ${predicate}${hold}`, fact);
  };
  switch (reason) {
    case 'unknown_verb':
      return obstacle(reason, `no role in the policy has ${quote(verb)}`);
    case 'scope_missing':
      return obstacle(reason, `no scope of the delegation equals ${quote(verb)}`);
    case 'actor_suspended': {
      const agents = (delegation ? chainOf(delegation) : []).map(principalKey);
      const suspension = await found('suspension', agents, 'is suspended');
      return suspension.event ? suspension : found('erasure', agents, 'was erased');
    }
    case 'run_stopped':
      return found('stop', [runKey(delegation?.run ?? '')], 'was stopped');
    case 'session_revoked':
      return found(
        'sessionCutoff',
        [principalKey(principal)],
        delegation?.issuedAt == null
          ? 'has been signed out, and the delegation has no issuedAt'
          : 'has been signed out since the delegation was issued',
      );
    case 'delegation_revoked':
    case 'run_expired':
    case 'run_mismatch':
    case 'run_required':
    case 'outside_task':
      return obstacle(reason, ...(await boundOf(reason, question, draft, path)));
    case 'principal_suspended':
      return found('suspension', [principalKey(principal)], 'is suspended');
    default:
      if (!path.intact) return breakIn(draft, path);
      return obstacle('no_grant', `no grant gives ${quote(principal)} ${quote(verb)} on ${quote(resource)}`);
  }
}
