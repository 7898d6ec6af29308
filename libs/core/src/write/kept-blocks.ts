import type { Stamp } from '#api';
import { BLOCKED, type Claim, type Fact } from '../facts/fact.js';
import { EVERYONE } from '../facts/keys.js';
import type { Draft } from './draft.js';
import { loadSurroundings, stands } from './endings.js';

/**
 * Blocks of the subject's own, in place of those that reach it through the membership that `removal` ends, or
 * through any of its memberships if that is its deletion.
 */
export async function blocksKeptBy(
  draft: Draft,
  removal: Claim,
  stamp: Stamp,
  now: number,
): Promise<Claim[]> {
  const { owner } = removal;
  const inForce = async (facts: readonly Fact[]): Promise<Fact[]> => {
    const ties = facts.filter(({ kind, value }) => kind === 'membership' || value === BLOCKED);
    await loadSurroundings(draft, ties);
    return ties.filter((fact) => stands(draft, fact, now));
  };
  const first =
    removal.kind === 'deletion' ? await draft.related('owner', [owner]) : [draft.get(removal) ?? []].flat();
  const reached = new Set<string>([owner, EVERYONE]);
  const blocks = new Map<string, Claim>();
  for (let level = await inForce(first.filter((fact) => fact.stamp <= stamp)); level.length > 0;) {
    const groups = level.flatMap(({ kind, target }) =>
      kind === 'membership' && !reached.has(target) ? target : [],
    );
    for (const group of groups) reached.add(group);
    level = await inForce(await draft.related('owner', groups));
    for (const { kind, target } of level)
      if (kind === 'block') blocks.set(target, { owner, target, kind, qualifier: '', value: BLOCKED });
  }
  return [...blocks.values()];
}
