import { PARENT, type ReviewRow } from '#api';
import { resourceKey } from '../facts/keys.js';
import { pathFor } from '../read/decide.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import { roleOn, termsFor } from '../read/roles.js';
import { readBy } from '../rules/dependencies.js';

/** Whether a check of the verb there reads what the row holds. Something else may have allowed it as well. */
export function bearsOn(
  world: World,
  { kind, name = '', on, resource }: ReviewRow,
  check: Pick<Question, 'verb' | 'resource' | 'parent'>,
): boolean {
  const [policy, path] = [world('policy'), pathFor(world, check)];
  if (!path.steps.has(resourceKey(resource)) || !path.reach.has(resourceKey(on))) return false;
  if (!policy.verbs.has(check.verb) || policy.bans[kind === 'link' ? 'links' : 'roles'].has(name))
    return false;
  const { holdings, personal, links } = readBy(policy, { holders: [] }, check.verb);
  if (kind === 'link') return personal.has(name) && (on === check.resource || links.has(PARENT));
  const role = roleOn(world, name, path, resourceKey(on));
  return role !== undefined && holdings.some((holding) => termsFor(world, role, holding));
}
