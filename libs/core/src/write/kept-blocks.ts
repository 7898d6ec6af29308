import type { Stamp } from '#api';
import {
  addressOf,
  BLOCKED,
  type Fact,
  grantQualifier,
  KEEPS_BLOCKS,
  roleOf,
  UNBLOCKED,
  type Update,
} from '../facts/fact.js';
import { EVERYONE, isGroupKey, isSubjectKey, type RecordKey } from '../facts/keys.js';
import type { Notes } from '../facts/notes.js';
import { NEVER } from '../facts/validity.js';
import type { Policy } from '../policy.js';
import type { Draft } from './draft.js';
import { loadSurroundings, standsUnder } from './endings.js';
import { isBan } from './relations.js';

export type KeptBlock = Update & Pick<Notes, 'keptFrom'>;

/**
 * Blocks and bans of the subject's own, in place of those that reach it through the membership that `removal` ends, or
 * through any of its memberships if that is its deletion. A deleted group's members get all that reached them through it.
 */
export async function blocksKeptBy(
  draft: Draft,
  policy: Policy,
  removal: Update,
  stamp: Stamp,
  now: number,
): Promise<KeptBlock[]> {
  const { owner } = removal;
  const inForce = async (facts: readonly Fact[]): Promise<Fact[]> => {
    const ties = facts.filter((fact) => fact.kind === 'membership' || isObstacle(fact, policy));
    await loadSurroundings(draft, ties);
    return draft.flatMap(ties, (fact) => (standsUnder(policy, draft, fact, now) ? fact : []));
  };
  const tiesOf = (subjects: readonly RecordKey[]): Promise<Fact[]> =>
    draft.tiesOf(subjects.filter(isSubjectKey), [...policy.bans.roles]);
  const first = removal.kind === 'deletion' ? await tiesOf([owner]) : [draft.get(removal) ?? []].flat();
  const reached = new Set<string>([owner, EVERYONE]);
  const kept = new Map<string, KeptBlock>();
  const keep = (fact: Fact, notes?: Pick<Notes, 'keptFrom'>): void => {
    const copy = copyOf(fact, owner);
    const other = kept.get(addressOf(copy));
    // Two bans with different times or conditions become one with none.
    if (other && other.value !== copy.value)
      kept.set(addressOf(copy), { ...other, value: NEVER } as KeptBlock);
    if (!other) kept.set(addressOf(copy), { ...copy, ...notes });
  };
  for (let level = await inForce(first.filter((fact) => fact.stamp <= stamp)); level.length > 0;) {
    const groups = level.flatMap(({ kind, target }) =>
      kind === 'membership' && !reached.has(target) ? target : [],
    );
    for (const group of groups) reached.add(group);
    level = await inForce(await tiesOf(groups));
    for (const fact of level) if (fact.kind !== 'membership') keep(fact);
  }
  const own = [...kept.values()];
  if (removal.kind !== 'deletion' || !isGroupKey(owner)) return own;
  for (const fact of await inForce(first))
    if (fact.kind !== 'membership') keep(fact, fact.kind === 'block' ? { keptFrom: owner } : {});
  const members = kept.size > 0 ? await inForce(await draft.related('target', [owner])) : [];
  return own.concat(
    await draft.flatMap(
      members.filter((member) => member.stamp <= stamp && member.owner !== owner),
      (member) => Array.from(kept.values(), (block) => ({ ...block, owner: member.owner }) as KeptBlock),
    ),
  );
}

export function isObstacle(fact: Fact, policy: Policy): boolean {
  return (fact.kind === 'block' && fact.value === BLOCKED) || isBan(fact, policy);
}

/** A ban's copy has a label, so that it replaces none that the subject has. */
function copyOf(fact: Fact, owner: Update['owner']): Update {
  if (fact.kind !== 'grant') return blockOf(owner, fact.target);
  const { target, kind, value } = fact;
  return { owner, target, kind, qualifier: grantQualifier(roleOf(fact), 'kept'), value } as Update;
}

/** The unblocks for the members' copies of the blocks that `lifting`, a group's unblock or deletion, ends at `stamp`. */
export async function copiesLiftedBy(draft: Draft, lifting: Update, stamp: Stamp): Promise<Update[]> {
  const { owner, target, kind } = lifting;
  if (!isGroupKey(owner) || !draft.own(owner, 'deletion', KEEPS_BLOCKS)) return [];
  const resources = (await draft.related('owner', [owner]))
    .filter(
      (fact) =>
        fact.kind === 'block' && fact.stamp < stamp && (kind === 'deletion' || fact.target === target),
    )
    .map((block) => block.target);
  return (await draft.related('target', resources))
    .filter(({ notes }) => notes.keptFrom === owner)
    .map((copy) => ({ ...blockOf(copy.owner, copy.target), value: UNBLOCKED }));
}

function blockOf(owner: Update['owner'], target: Update['target']): Update<'block'> {
  return { owner, target, kind: 'block', qualifier: '', value: BLOCKED } as Update<'block'>;
}
