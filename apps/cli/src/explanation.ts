import type {
  AncestorStep,
  BlockStep,
  Explanation,
  GrantStep,
  MembershipStep,
  NearMiss,
  Obstacle,
  RuleStep,
  Witness,
} from '#client';
import { authorOf, nameOf, termsOf } from './terms.js';

type Reasons = Omit<Explanation, 'revision' | 'allowed' | 'reason'>;

interface Branch {
  readonly label: string;
  readonly branches?: readonly Branch[];
}

/** Past this, a chain goes on at the same depth. */
const DEEPEST = 12;

export function verdictOf({
  allowed,
  reason,
  past,
}: {
  allowed: boolean;
  reason: string;
  past?: true;
}): string {
  if (past) return reason === 'granted' ? 'was allowed' : `was denied: ${reason}`;
  return allowed ? 'allowed' : `denied: ${reason}`;
}

/** The lines that hang below the verdict. */
export function drawExplanation(
  { principal, verb }: { principal: string; verb: string },
  reasons: Reasons,
): string[] {
  const { cause, grant, block, memberships, roles, condition, ancestors, nearMisses, steps = [] } = reasons;
  const included = roles.map(({ role, event }, index) => {
    const does = index + 1 < roles.length ? `includes ${roles[index + 1]?.role ?? ''}` : `has ${verb}`;
    const terms = index + 1 === roles.length && condition !== undefined ? ` when ${condition}` : '';
    return `role ${role} ${does}${terms}${by(event)}`;
  });
  const held = grant ? [grantLine(grant), ...included] : block ? [blockLine(block)] : [];
  return draw([
    ...(cause ? [{ label: obstacleLine(cause) }] : []),
    ...(held.length > 0 ? chain([principal, ...memberships.map(membershipLine), ...held]) : []),
    ...stepsOf(principal, steps),
    ...(ancestors.some(({ parents }) => parents) ? forksOf(ancestors) : chain(placeLines(ancestors))),
    ...nearMisses.map((miss) => nearMissOf(principal, miss)),
  ]);
}

function nearMissOf(principal: string, miss: NearMiss): Branch {
  return {
    label: `near miss: ${obstacleLine(miss)}`,
    branches: routeOf(principal, miss.memberships, miss.grant),
  };
}

function routeOf(principal: string, memberships: readonly MembershipStep[], grant: GrantStep): Branch[] {
  const [first, ...rest] = [...memberships.map(membershipLine), grantLine(grant)];
  return chain([`${principal}: ${first}`, ...rest]);
}

function stepsOf(principal: string, steps: readonly RuleStep[]): Branch[] {
  const top: Branch[] = [];
  const open: { depth: number; branches: Branch[] }[] = [];
  for (const { depth, rule, resource, outcome, link, memberships = [], grant, obstacle } of steps) {
    while ((open.at(-1)?.depth ?? -1) >= depth) open.pop();
    const branches = [
      ...(grant ? routeOf(principal, memberships, grant) : []),
      ...(obstacle ? [{ label: obstacleLine(obstacle) }] : []),
    ];
    const way = link ? `, by the link ${link.name}${by(link.event)}` : '';
    (open.at(-1)?.branches ?? top).push({ label: `${outcome}: ${rule}, on ${resource}${way}`, branches });
    open.push({ depth, branches });
  }
  return top;
}

/** A line each, since paths that part and meet again would repeat in a tree. */
function forksOf(ancestors: readonly AncestorStep[]): Branch[] {
  return ancestors.flatMap(({ resource, inherit, parents = [] }) => {
    const named = parents.filter((parent) => parent !== '*');
    const label = `${resource}${inherit ? '' : ', which does not inherit,'} is under ${named.join(' and ')}`;
    return named.length > 0 ? { label } : [];
  });
}

const obstacleLine = ({ message, event }: Obstacle): string => `${message}${by(event)}`;

const membershipLine = (step: MembershipStep): string =>
  `member of ${step.group}${termsOf(step)}${by(step.event)}`;

function grantLine(grant: GrantStep): string {
  const { role, resource, holders, event } = grant;
  return `granted ${role} on ${resource}${holders ? ` to ${nameOf(grant)}` : ''}${termsOf(grant)}${by(event)}`;
}

const blockLine = ({ resource, event }: BlockStep): string => `blocked on ${resource}${by(event)}`;

/** That `*` is above all goes without saying. */
function placeLines(ancestors: readonly AncestorStep[]): string[] {
  const named = ancestors.filter(({ resource }, index) => resource !== '*' || index === 0);
  return named.map(({ resource, inherit }, index) => {
    const name = `${resource}${inherit ? '' : ', which does not inherit'}`;
    return index === 0 ? name : `under ${name}${by(named[index - 1]?.event)}`;
  });
}

function by(event: Witness | undefined): string {
  if (!event) return '';
  const { time, source, id } = event;
  const parts = [
    time,
    source === undefined ? [] : `from ${source}`,
    id === undefined ? [] : `event ${id}`,
    authorOf(event),
  ];
  return `  [${parts.flat().join(', ')}]`;
}

/** Each label hangs from the one before it. */
function chain(labels: readonly string[], depth = 0): Branch[] {
  const [label, ...rest] = labels;
  if (label === undefined || depth === DEEPEST) return labels.map((each) => ({ label: each }));
  return [{ label, branches: chain(rest, depth + 1) }];
}

function draw(branches: readonly Branch[]): string[] {
  return branches.flatMap(({ label, branches: inner = [] }, index) => {
    const [first, further] = index + 1 < branches.length ? ['├─ ', '│  '] : ['└─ ', '   '];
    return [first + label, ...draw(inner).map((line) => further + line)];
  });
}
