import type {
  AncestorStep,
  BlockStep,
  Explanation,
  GrantStep,
  MembershipStep,
  NearMiss,
  Obstacle,
  Witness,
} from '#client';

type Reasons = Omit<Explanation, 'revision' | 'allowed' | 'reason'>;

interface Branch {
  readonly label: string;
  readonly branches?: readonly Branch[];
}

/** Past this, a chain goes on at the same depth. */
const DEEPEST = 12;

export function verdictOf({ allowed, reason }: { allowed: boolean; reason: string }): string {
  return allowed ? 'allowed' : `denied: ${reason}`;
}

/** The lines that hang below the verdict. */
export function drawExplanation(
  { principal, verb }: { principal: string; verb: string },
  reasons: Reasons,
): string[] {
  const { cause, grant, block, memberships, roles, condition, ancestors, nearMisses } = reasons;
  const included = roles.map(({ role, event }, index) => {
    const does = index + 1 < roles.length ? `includes ${roles[index + 1]?.role ?? ''}` : `has ${verb}`;
    const terms = index + 1 === roles.length && condition !== undefined ? ` when ${condition}` : '';
    return `role ${role} ${does}${terms}${by(event)}`;
  });
  const held = grant ? [grantLine(grant), ...included] : block ? [blockLine(block)] : [];
  return draw([
    ...(cause ? [{ label: obstacleLine(cause) }] : []),
    ...(held.length > 0 ? chain([principal, ...memberships.map(membershipLine), ...held]) : []),
    ...chain(placeLines(ancestors)),
    ...nearMisses.map((miss) => nearMissOf(principal, miss)),
  ]);
}

function nearMissOf(principal: string, miss: NearMiss): Branch {
  const [first, ...rest] = [...miss.memberships.map(membershipLine), grantLine(miss.grant)];
  return { label: `near miss: ${obstacleLine(miss)}`, branches: chain([`${principal}: ${first}`, ...rest]) };
}

const obstacleLine = ({ message, event }: Obstacle): string => `${message}${by(event)}`;

const membershipLine = ({ group, expiresAt, event }: MembershipStep): string =>
  `member of ${group}${until(expiresAt)}${by(event)}`;

const grantLine = ({ role, resource, expiresAt, event }: GrantStep): string =>
  `granted ${role} on ${resource}${until(expiresAt)}${by(event)}`;

const blockLine = ({ resource, event }: BlockStep): string => `blocked on ${resource}${by(event)}`;

/** That `*` is above all goes without saying. */
function placeLines(ancestors: readonly AncestorStep[]): string[] {
  const named = ancestors.filter(({ resource }, index) => resource !== '*' || index === 0);
  return named.map(({ resource, inherit }, index) => {
    const name = `${resource}${inherit ? '' : ', which does not inherit'}`;
    return index === 0 ? name : `under ${name}${by(named[index - 1]?.event)}`;
  });
}

function until(expiresAt: string | undefined): string {
  return expiresAt === undefined ? '' : ` until ${expiresAt}`;
}

function by(event: Witness | undefined): string {
  if (!event) return '';
  const { time, source, id } = event;
  const parts = [time, source === undefined ? [] : `from ${source}`, id === undefined ? [] : `event ${id}`];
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
