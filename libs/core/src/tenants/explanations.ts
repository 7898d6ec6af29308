/** An explanation as a tenant may see it. It is built from what may stay, so a field that is added later is left out. */
import { ALL, quote } from '#api';
import type { Explanation, GrantStep, MembershipStep, Obstacle, RuleStep } from '../explain/explanation.js';
import { resourceKey } from '../facts/keys.js';
import { chainOf } from '../read/delegation.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import type { Tenant } from './tenant.js';

const QUOTED = /"(?:[^"\\]|\\.)*"/g;
const HIDDEN = '(hidden)';

type Witnessed = Pick<Obstacle, 'event'>;

/** Which key, topic or source brought a change is the operator's business. */
function unsourced<Step extends Witnessed>({ event, ...step }: Step): Step {
  return { ...step, event: event && { time: event.time, by: event.by, reason: event.reason } } as Step;
}

export function explanationFor(
  world: World,
  tenant: Tenant,
  asked: Question,
  whole: Explanation,
): Explanation {
  const has = (resource: string): boolean => tenant.has(world, resourceKey(resource));
  const isOwn = (grant: Partial<GrantStep> | undefined): grant is GrantStep =>
    grant?.resource !== undefined && has(grant.resource) && (!grant.holders || has(grant.holders.resource));
  const ancestors = whole.ancestors.filter(({ resource }) => has(resource));
  const steps = whole.steps?.filter(({ resource }) => has(resource));
  const grants = [
    whole.grant,
    whole.block,
    ...[...whole.nearMisses, ...(steps ?? [])].map(({ grant }) => grant),
  ].filter(isOwn);

  const policy = world('policy');
  const { principal, verb, resource, delegation } = asked;
  const shown = new Set(
    [
      ...[principal, verb, resource, ...(delegation ? [...chainOf(delegation), delegation.run] : [])],
      ...[...ancestors, ...(steps ?? [])].map((step) => step.resource),
      ...grants.flatMap((grant) => [grant.resource, grant.role, grant.group, grant.condition?.name]),
    ].flatMap((id) => (id == null ? [] : quote(id))),
  );
  const isShown = (quoted: string): boolean => {
    const name = quoted.slice(1, -1);
    return shown.has(quoted) || policy.roles.has(name) || policy.verbs.has(name) || policy.links.has(name);
  };
  // What ended a grant may be a fact of anywhere, so an obstacle keeps no event.
  const obstacleOf = ({ kind, message }: Obstacle): Obstacle => ({
    kind,
    message: message.replace(QUOTED, (quoted) => (isShown(quoted) ? quoted : HIDDEN)),
  });
  const routeOf = (
    memberships: readonly MembershipStep[] = [],
    { group: holder }: Pick<GrantStep, 'group'>,
  ): MembershipStep[] =>
    memberships.flatMap((step) => {
      if (tenant.names(step.group)) return unsourced(step);
      return step.group === holder || step.group === ALL ? { group: step.group } : [];
    });
  const stepOf = ({
    depth,
    rule,
    resource: at,
    outcome,
    link,
    grant,
    memberships,
    obstacle,
  }: RuleStep): RuleStep => ({
    ...{ depth, rule, resource: at, outcome },
    link: link && { name: link.name },
    ...(isOwn(grant) && { grant: unsourced(grant), memberships: routeOf(memberships, grant) }),
    obstacle: obstacle && (!grant || isOwn(grant)) ? obstacleOf(obstacle) : undefined,
  });

  const { allowed, reason, message, grant, block, cause } = whole;
  const holding = [grant, block].find(isOwn);
  return {
    ...({ allowed, reason, message } as Explanation),
    ancestors: ancestors.map(({ event, parents, ...step }) =>
      unsourced({
        ...step,
        parents: parents?.filter(has),
        event: resourceKey(step.resource) === tenant.root ? undefined : event,
      }),
    ),
    memberships: holding ? routeOf(whole.memberships, holding) : [],
    roles: isOwn(grant) ? whole.roles.map(({ role }) => ({ role })) : [],
    ...(isOwn(grant) && { grant: unsourced(grant), condition: whole.condition }),
    ...(block && has(block.resource) && { block: unsourced(block) }),
    steps: steps?.map(stepOf),
    cause: cause && obstacleOf(cause),
    nearMisses: whole.nearMisses.flatMap((miss) =>
      isOwn(miss.grant)
        ? {
            ...obstacleOf(miss),
            grant: unsourced(miss.grant),
            memberships: routeOf(miss.memberships, miss.grant),
          }
        : [],
    ),
  };
}
