import type { EventBody } from '#api';
import { addressOf, BLOCKED, labelOf, roleOf, type Update } from '../facts/fact.js';
import { idOf, principalKey } from '../facts/keys.js';
import { statedIn } from '../facts/validity.js';
import type { Policy } from '../policy.js';
import type { Draft } from './draft.js';
import { loadSurroundings, standsUnder } from './endings.js';
import { blocksKeptBy, isObstacle } from './kept-blocks.js';

export interface Succession {
  readonly from: string;
  readonly to: string;
  /** The groups that go with the person, if they are still in them. */
  readonly groups: ReadonlySet<string>;
  /** Tells the holds that stay behind. */
  readonly staysBehind: (hold: string) => boolean;
}

/** The events by which a person's new id escapes nothing that was taken from the old one. `now` is in milliseconds. */
export async function successionOf(
  draft: Draft,
  policy: Policy,
  { from, to: principal, groups, staysBehind }: Succession,
  now: number,
): Promise<EventBody[]> {
  const facts = await draft.related('owner', [principalKey(from)]);
  await loadSurroundings(draft, facts);
  const events: EventBody[] = [];
  const obstacles: Update[] = [];
  for (const fact of facts.filter((each) => standsUnder(policy, draft, each, now))) {
    const { kind, target, qualifier, value } = fact;
    if (isObstacle(fact, policy)) obstacles.push(fact);
    if (kind === 'suspension' && !staysBehind(qualifier))
      events.push({ type: 'principal.suspended', data: { principal, hold: qualifier || undefined } });
    if (kind === 'agentBlock' && value === BLOCKED)
      events.push({ type: 'delegation.revoked', data: { principal, actor: qualifier } });
    if (kind !== 'membership') continue;
    const group = idOf(target);
    if (groups.has(group))
      events.push({ type: 'member.added', data: { principal, group, ...statedIn(value) } });
    else obstacles.push(...(await blocksKeptBy(draft, policy, fact, Infinity, now)));
  }
  for (const each of new Map(obstacles.map((obstacle) => [addressOf(obstacle), obstacle])).values()) {
    const data = { principal, resource: idOf(each.target) };
    events.push(
      each.kind === 'block'
        ? { type: 'access.blocked', data }
        : {
            type: 'role.granted',
            data: { ...data, role: roleOf(each), label: labelOf(each), ...statedIn(each.value) },
          },
    );
  }
  return events;
}
