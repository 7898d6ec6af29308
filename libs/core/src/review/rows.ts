/** What one subject holds on one resource, as a review has it. */
import { formatMilliseconds, type ReviewRow, type Stamp } from '#api';
import { type Address, grantQualifier } from '../facts/fact.js';
import {
  ANYONE,
  EVERYONE,
  idOf,
  isPrincipalKey,
  type PrincipalKey,
  type ResourceKey,
  resourceKey,
  type SubjectKey,
  subjectOf,
} from '../facts/keys.js';
import { NEVER, type Validity, validityOf } from '../facts/validity.js';
import { isBlocked } from '../read/access.js';
import { isRevokedOn } from '../read/cutoffs.js';
import { groupsAbove, subjectsOf } from '../read/groups.js';
import { pathOf } from '../read/path.js';
import { heldOn, type World } from '../read/records.js';
import type { Share } from '../read/resource-record.js';
import { standingGrants } from '../read/standing-grants.js';
import { endOf, type Route, routesOf, standingAmong, startOf } from './routes.js';

/** A resource, and the places whose facts are listed for it. */
export interface Site {
  readonly resource: ResourceKey;
  readonly grantsFrom: readonly ResourceKey[];
  readonly blocksFrom: readonly ResourceKey[];
  readonly linksFrom: readonly ResourceKey[];
  /** The links that rules read as pointing to a principal. */
  readonly personal: readonly string[];
  readonly shares: readonly Share[];
}

/** A row, and where the facts are that say who made it. */
export interface Finding {
  readonly row: ReviewRow;
  readonly address: Address;
  readonly membership: Address | undefined;
}

/** A grant, link or block that has not ended. */
interface Held {
  readonly address: Address & { readonly kind: ReviewRow['kind'] };
  readonly on: ResourceKey;
  readonly name?: string;
  readonly label?: string | undefined;
  readonly stamp: Stamp;
  readonly validity: Validity;
}

/** A group or holders get rows for their own facts only. What everyone has is told once, under group `*`. */
export function findingsOf(world: World, site: Site, who: SubjectKey, now: number): Finding[] {
  const isPerson = isPrincipalKey(who);
  const standsForPeople = isPerson || who === EVERYONE;
  const subjects = isPerson
    ? subjectsOf(world, who, now)
    : groupsAbove(world, who, now).set(EVERYONE, world(EVERYONE));
  const isKeptOut = isBlocked(world, subjects.values(), pathOf(world, site.resource));
  const hindrance = world(who).suspended ? 'suspended' : isKeptOut ? 'blocked' : undefined;

  const findingOf = (
    held: Held,
    holder: SubjectKey,
    route: Route,
    standing: ReviewRow['status'],
  ): Finding => {
    const { address, on, name, label, validity } = held;
    const parts = [held, ...route];
    const [start, end] = [startOf(parts), endOf(parts)];
    const via = [
      ...(who === EVERYONE && holder !== who ? [who] : []),
      ...route.slice(0, -1).map(({ group }) => group),
    ];
    const own = start > now ? 'pending' : validity.condition ? 'conditional' : standing;
    const row: ReviewRow = {
      resource: idOf(site.resource),
      principal: isPerson ? idOf(who) : undefined,
      ...{ kind: address.kind, name, on: idOf(on), ...subjectOf(holder) },
      ...{ via: via.length > 0 ? via.map(idOf) : undefined, label, condition: validity.condition },
      status: (address.kind !== 'block' && hindrance) || own,
      since: formatMilliseconds(Math.max(start, ...parts.map(({ stamp }) => Math.floor(stamp / 1000)))),
      until: end < Infinity ? formatMilliseconds(end) : undefined,
    };
    const first = route[0]?.group;
    return {
      row,
      address,
      membership: first && { owner: who, target: first, kind: 'membership', qualifier: '' },
    };
  };

  const routes = standsForPeople ? routesOf(world, who, now) : new Map([[who, []]]);
  const byRoute = [...routes].flatMap(([holder, route]) =>
    heldBy(world, site, holder, now)
      .filter((held) => startOf([held, ...route]) < endOf([held, ...route]))
      .map((held) => findingOf(held, holder, route, 'active')),
  );
  const shared = (standsForPeople ? site.shares : []).flatMap((share) => {
    const grants = heldBy(world, site, share.subject, now);
    if (grants.length === 0) return [];
    const everyones = standingAmong(world, ANYONE, share, now);
    const standing = isPerson ? standingAmong(world, idOf(who), share, now) : everyones;
    if (isPerson && standing === everyones) return [];
    return standing ? grants.map((held) => findingOf(held, share.subject, [], standing)) : [];
  });
  return [...byRoute, ...shared];
}

function heldBy(world: World, site: Site, owner: SubjectKey, now: number): Held[] {
  const record = world(owner);
  const grants = site.grantsFrom.flatMap((on) =>
    standingGrants(world, owner, on, now).map(({ role, label, stamp, validity }): Held => {
      const address = { owner, target: on, kind: 'grant', qualifier: grantQualifier(role, label) } as const;
      return { address, on, name: role, label, stamp, validity };
    }),
  );
  const blocks = site.blocksFrom.flatMap((on): Held[] => {
    const stamp = heldOn(world, record, on).blocks.get(on);
    if (stamp === undefined || stamp <= world(on).deletedAt) return [];
    return [
      {
        address: { owner, target: on, kind: 'block', qualifier: '' },
        on,
        stamp,
        validity: validityOf(NEVER),
      },
    ];
  });
  return [...grants, ...(isPrincipalKey(owner) ? linksTo(world, site, owner, now) : []), ...blocks];
}

/** What ends a person's grants ends these too, as in `Evaluation`. A ban outlasts that. */
function linksTo(world: World, { linksFrom, personal }: Site, principal: PrincipalKey, now: number): Held[] {
  const [person, target] = [world(principal), resourceKey(idOf(principal))];

  return linksFrom.flatMap((on) =>
    personal.flatMap((name) =>
      (world(on).links.get(name)?.get(target) ?? [])
        .filter(({ stamp, validity }) => now < validity.expiresAt && stamp > world(target).deletedAt)
        .filter(
          ({ stamp }) =>
            world('policy').bans.links.has(name) || !isRevokedOn(world, person, pathOf(world, on), stamp),
        )
        .map(({ stamp, validity }): Held => {
          return { address: { owner: on, target, kind: 'link', qualifier: name }, on, name, stamp, validity };
        }),
    ),
  );
}
