import type { EventBody } from '#api';
import { BLOCKED } from '../facts/fact.js';
import { idOf, principalKey } from '../facts/keys.js';
import { statedIn } from '../facts/validity.js';
import type { Draft } from './draft.js';
import { loadSurroundings, stands } from './endings.js';
import { blocksKeptBy } from './kept-blocks.js';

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
  { from, to: principal, groups, staysBehind }: Succession,
  now: number,
): Promise<EventBody[]> {
  const facts = await draft.related('owner', [principalKey(from)]);
  await loadSurroundings(draft, facts);
  const events: EventBody[] = [];
  const blocked = new Set<string>();
  for (const fact of facts.filter((each) => stands(draft, each, now))) {
    const { kind, target, qualifier, value } = fact;
    if (kind === 'block' && value === BLOCKED) blocked.add(target);
    if (kind === 'suspension' && !staysBehind(qualifier))
      events.push({ type: 'principal.suspended', data: { principal, hold: qualifier || undefined } });
    if (kind === 'agentBlock' && value === BLOCKED)
      events.push({ type: 'delegation.revoked', data: { principal, actor: qualifier } });
    if (kind !== 'membership') continue;
    const group = idOf(target);
    if (groups.has(group))
      events.push({ type: 'member.added', data: { principal, group, ...statedIn(value) } });
    else for (const block of await blocksKeptBy(draft, fact, Infinity, now)) blocked.add(block.target);
  }
  for (const key of blocked)
    events.push({ type: 'access.blocked', data: { principal, resource: idOf(key) } });
  return events;
}
