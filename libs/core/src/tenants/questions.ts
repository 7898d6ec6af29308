import { SaysoError } from '#api';
import type { ApiKey } from '../api-keys.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import { admitEvent } from './events.js';
import { tenantOf } from './tenant.js';

type Asked = Partial<Pick<Question, 'principal' | 'verb' | 'delegation' | 'facts' | 'parent'>> & {
  readonly resource?: string | null | undefined;
  readonly under?: string | null | undefined;
};

/** Throws unless all that a read names is within the key's reach. It may be about any principal, as a guest can be anyone. */
export function requireWithin(world: World, key: ApiKey, asked: Asked): void {
  const tenant = tenantOf(key);
  if (!tenant) return;
  const { principal, verb = '', delegation, facts } = asked;
  for (const field of ['resource', 'parent', 'under'] as const) {
    const id = asked[field];
    if (id != null) tenant.require(world, field, id);
  }
  for (const [index, fact] of facts?.entries() ?? []) {
    try {
      admitEvent(world, tenant, fact);
    } catch (error) {
      throw error instanceof SaysoError
        ? new SaysoError(error.code, `facts[${index}].${error.message}`)
        : error;
    }
  }
  if (!delegation) return;
  if (delegation.run != null) tenant.requireName('delegation.run', delegation.run);
  // A budget and its approvals go by principal and agent, wherever they act, so a stranger's could be used up from here.
  const { budgets, approvals } = world('policy');
  if ((budgets.has(verb) || approvals.has(verb)) && !tenant.names(principal ?? ''))
    tenant.requireName('delegation.actor', delegation.budgetOf ?? delegation.actor);
}
