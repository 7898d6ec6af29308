/**
 * The facts that a check sends, laid over the stored ones.
 *
 * Invariant: they only add, and none undoes a revocation. One that a stored removal may be newer than, as with the
 * groups in a token from before `member.removed`, is _doubted_: it gives nothing, but still counts against the principal.
 */
import { type Check, stampOf } from '#api';
import { updatesOf } from '../events/updates.js';
import { linkIn, roleOf, type Update } from '../facts/fact.js';
import { groupKey, isHoldersKey, type RecordKey, type ResourceKey, shareOf } from '../facts/keys.js';
import { NEVER, validityOf } from '../facts/validity.js';
import { isRevokedOn } from './cutoffs.js';
import { endsGrantOf } from './held.js';
import { pathOf } from './path.js';
import type { Question } from './question.js';
import { type AnyRecord, heldOn, type World } from './records.js';
import { shareIn } from './resource-record.js';
import { buildSubject } from './subject-record.js';

export type SentUpdate = Update<'grant' | 'membership' | 'link' | 'parent'> & { readonly isDoubted: boolean };

type Sender = Pick<Question, 'facts' | 'delegation'>;

export function sentUpdatesOf(world: World, { facts, delegation }: Sender, now: number): SentUpdate[] {
  return (facts ?? []).map((fact: NonNullable<Check['facts']>[number]) => {
    const { time } = fact;
    const update = updatesOf(fact)[0] as SentUpdate;
    const stated = time ? stampOf(time.milliseconds, time.microseconds) : (delegation?.issuedAt ?? 0);
    // A time that is still to come would outrank every revocation until then.
    return {
      ...update,
      isDoubted: isRevokedSince(world, update, stated <= stampOf(now) ? Math.max(stated, 0) : 0),
    };
  });
}

function isRevokedSince(world: World, update: SentUpdate, since: number): boolean {
  const link = linkIn(update);
  const [owner, target] = [world(update.owner), link?.to ?? update.target];
  if (target === '' || Math.max(owner.deletedAt, world(target).deletedAt) >= since) return true;
  const { removals: all } =
    update.kind === 'grant' ? heldOn(world, world(update.owner), update.target) : owner;
  const removals = all.get(target)?.filter(({ stamp }) => stamp >= since) ?? [];
  if (update.kind !== 'grant')
    return removals.some(({ qualifier }) => update.kind === 'membership' || qualifier === update.qualifier);
  return (
    removals.some((removal) => endsGrantOf(roleOf(update), removal)) ||
    isRevokedOn(world, world(update.owner), pathOf(world, update.target), since)
  );
}

export function withSentFacts(stored: World, sender: Sender, now: number): World {
  if (!sender.facts?.length) return stored;
  const altered = new Map<RecordKey, AnyRecord>();
  const world = ((key: RecordKey) => altered.get(key) ?? stored(key)) as World;
  const stamp = Infinity;

  for (const [index, update] of sentUpdatesOf(stored, sender, now).entries()) {
    const { isDoubted } = update;
    const link = linkIn(update);
    if (link) {
      const relations = world('relations');
      altered.set('relations', { ...relations, links: new Set(relations.links).add(link.name) });
    }
    if (update.kind === 'parent') {
      const record = world(update.owner);
      const parent = {
        key: update.qualifier as ResourceKey,
        linkedAt: stamp,
        inherit: record.inherit && !isDoubted,
      };
      altered.set(update.owner, { ...record, otherParents: [...record.otherParents, parent] });
    } else if (update.kind === 'link') {
      const record = world(update.owner);
      const named = new Map(record.links.get(update.qualifier));
      const sent = { stamp, validity: validityOf(update.value ?? NEVER), isDoubted };
      named.set(update.target, [...(named.get(update.target) ?? []), sent]);
      altered.set(update.owner, { ...record, links: new Map(record.links).set(update.qualifier, named) });
    } else {
      // A grant goes to a group of its own, since to copy its subject's would cost as much as that holds.
      const group = update.kind === 'grant' ? groupKey(`\t${index}`) : update.target;
      if (update.kind === 'grant') altered.set(group, buildSubject(group, [{ ...update, stamp, era: 0 }]));
      if (update.kind === 'grant' && isHoldersKey(update.owner)) {
        const share = shareIn(shareOf(update.owner));
        const [record, relations] = [world(update.target), world('relations')];
        altered.set(update.target, {
          ...record,
          shares: [...record.shares, { ...share, subject: group, isDoubted }],
        });
        altered.set('relations', { ...relations, holders: [...relations.holders, share.rule] });
      } else {
        const record = world(update.owner);
        const validity = validityOf((update.kind === 'membership' && update.value) || NEVER);
        altered.set(update.owner, {
          ...record,
          memberships: [...record.memberships, { group, stamp, validity, isDoubted }],
        });
      }
    }
  }
  return world;
}
