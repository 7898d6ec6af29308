/** Who joins and who leaves a group, by a request. */
import { chunksOf, quote, SaysoError } from '#api';
import { giveWay } from '#engine';
import type { ScimMember, ScimReader, ScimRecord } from '#store';
import { limitMembers, type MemberChanges } from './edits.js';
import { ScimError } from './errors.js';

/** Every other write waits for a commit, so a request that names or finds more members than this takes several. */
export const MEMBERS_PER_STEP = 200;

export interface Turnover {
  readonly leavers: readonly ScimMember[];
  /** Some may be members already. */
  readonly joiners: readonly ScimMember[];
}

/** What a request asks of a group's members. Without `mayAdd`, those in `joining` only stay. */
export interface Push {
  readonly group: ScimRecord;
  readonly changes: MemberChanges;
  readonly mayAdd: boolean;
}

/** Takes back a write that has to be made in steps. As a SaysoError, it fails no other. */
export class TooManyMembers extends SaysoError {
  constructor(readonly push: Push) {
    super('internal', 'too many members for one commit');
  }
}

export async function fitsOneStep(records: ScimReader, { group, changes }: Push): Promise<boolean> {
  if (changes.joining.size + changes.leaving.size > MEMBERS_PER_STEP) return false;
  return !changes.exclusive || !(await isLarge(records, group));
}

export async function isLarge(records: ScimReader, group: ScimRecord): Promise<boolean> {
  return (
    (await records.membersOf(group, { after: '', limit: MEMBERS_PER_STEP + 1 })).length > MEMBERS_PER_STEP
  );
}

export async function turnoverOf(records: ScimReader, { group, changes, mayAdd }: Push): Promise<Turnover> {
  const { exclusive, joining, leaving } = changes;
  const joiners = mayAdd ? await inPortions(joining, (ids) => records.existing(ids)) : [];
  const members = exclusive ? await membersOf(records, group) : [];
  const leavers = members
    .filter(({ id }) => !joining.has(id) && !leaving.has(id))
    .concat(await inPortions(leaving, (ids) => records.existing(ids)));
  // A list that still names a deleted user must not hold up the removals that come with it.
  if (mayAdd && joiners.length < joining.size && leavers.length === 0) {
    const known = new Set(joiners.map(({ id }) => id));
    const stranger = [...joining].find((id) => !known.has(id)) as string;
    throw new ScimError('invalidValue', `members: no User or Group has the id ${quote(stranger)}`);
  }
  return { leavers, joiners };
}

/** Removals come first: the old and the new members together could be allowed what neither are. */
export async function stepsOf(records: ScimReader, push: Push): Promise<Turnover[]> {
  const { leavers, joiners } = await turnoverOf(records, push);
  const newcomers = await inPortions(joiners, (some) => records.outside(push.group, some));
  limitMembers(leavers.length + newcomers.length);
  return [
    ...Array.from(chunksOf(leavers, MEMBERS_PER_STEP), (some) => ({ leavers: some, joiners: [] })),
    ...Array.from(chunksOf(newcomers, MEMBERS_PER_STEP), (some) => ({ leavers: [], joiners: some })),
  ];
}

const PORTION = 2000;

/** In order of id. */
export async function membersOf(records: ScimReader, group: ScimRecord): Promise<ScimMember[]> {
  const members: ScimMember[] = [];
  for (;;) {
    const page = await records.membersOf(group, { after: members.at(-1)?.id ?? '', limit: PORTION });
    members.push(...page);
    if (page.length < PORTION) return members;
    await giveWay();
  }
}

async function inPortions<Item>(
  items: Iterable<Item>,
  find: (some: Item[]) => Promise<ScimMember[]>,
): Promise<ScimMember[]> {
  const found: ScimMember[] = [];
  for (const some of chunksOf(items, PORTION)) {
    found.push(...(await find(some)));
    if (some.length === PORTION) await giveWay();
  }
  return found;
}
