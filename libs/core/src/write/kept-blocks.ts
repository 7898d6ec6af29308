import type { Stamp } from '#api';
import { BLOCKED, type Update, type Fact, KEEPS_BLOCKS, UNBLOCKED } from '../facts/fact.js';
import { EVERYONE, isGroupKey } from '../facts/keys.js';
import type { Notes } from '../facts/notes.js';
import type { Draft } from './draft.js';
import { loadSurroundings, stands } from './endings.js';

export type KeptBlock = Update & Pick<Notes, 'keptFrom'>;

/**
 * Blocks of the subject's own, in place of those that reach it through the membership that `removal` ends, or
 * through any of its memberships if that is its deletion. A deleted group's members get all that reached them through it.
 */
export async function blocksKeptBy(
  draft: Draft,
  removal: Update,
  stamp: Stamp,
  now: number,
): Promise<KeptBlock[]> {
  const { owner } = removal;
  const inForce = async (facts: readonly Fact[]): Promise<Fact[]> => {
    const ties = facts.filter(({ kind, value }) => kind === 'membership' || value === BLOCKED);
    await loadSurroundings(draft, ties);
    return ties.filter((fact) => stands(draft, fact, now));
  };
  const first =
    removal.kind === 'deletion' ? await draft.related('owner', [owner]) : [draft.get(removal) ?? []].flat();
  const reached = new Set<string>([owner, EVERYONE]);
  const blocks = new Map<string, Update>();
  for (let level = await inForce(first.filter((fact) => fact.stamp <= stamp)); level.length > 0;) {
    const groups = level.flatMap(({ kind, target }) =>
      kind === 'membership' && !reached.has(target) ? target : [],
    );
    for (const group of groups) reached.add(group);
    level = await inForce(await draft.related('owner', groups));
    for (const { kind, target } of level) if (kind === 'block') blocks.set(target, blockOf(owner, target));
  }
  const kept = [...blocks.values()];
  if (removal.kind !== 'deletion' || !isGroupKey(owner)) return kept;
  const own = (await inForce(first)).filter(({ kind, target }) => kind === 'block' && !blocks.has(target));
  const passed: KeptBlock[] = [
    ...kept,
    ...own.map(({ target }) => ({ ...blockOf(owner, target), keptFrom: owner })),
  ];
  const members = passed.length > 0 ? await inForce(await draft.related('target', [owner])) : [];
  return kept.concat(
    members
      .filter((member) => member.stamp <= stamp && member.owner !== owner)
      .flatMap((member) => passed.map((block) => ({ ...block, ...blockOf(member.owner, block.target) }))),
  );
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
