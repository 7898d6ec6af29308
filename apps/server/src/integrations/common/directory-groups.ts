/**
 * A directory's group goes by its name. Whoever can name a group there must not get, or be able to delete, one that
 * somebody else has made here. Such a group is set aside under an id of its own, until it is adopted as a subgroup.
 */
import { directorysOwn } from '#api';
import { canExpire, type Draft, groupKey, loadSurroundings, stands } from '#core';

/** The id for a directory's new group that would go by `wanted`. `prefix` is that of the directory's key. */
export async function idOfPushedGroup(
  draft: Draft,
  wanted: string,
  prefix: string,
  isPushedElsewhere: boolean,
): Promise<string> {
  const aside = directorysOwn(wanted);
  if (isPushedElsewhere) return aside;
  // It may have been blocked under that id, which must hold when it is pushed again.
  if ((await draft.source.known([groupKey(aside)])).length > 0) return aside;
  const key = groupKey(wanted);
  const ties = [...(await draft.related('owner', [key])), ...(await draft.related('target', [key]))].filter(
    canExpire,
  );
  await loadSurroundings(draft, ties);
  const inForce = ties.filter((tie) => stands(draft, tie, Date.now()));
  // SCIM and a hook can serve one directory, and a store that was filled from an export has no records of SCIM's.
  const isTheDirectorys = inForce.some(({ source }) => source === 'scim' || source === `${prefix}okta`);
  return inForce.length === 0 || isTheDirectorys ? wanted : aside;
}
