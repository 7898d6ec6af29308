/**
 * A group's id here is its name in Okta, as with SCIM. Okta's items carry only the name of the moment, which can
 * change and can pass to another group. So the first name is recorded, as two empty groups that hold each other:
 * `okta-id:ID` leads to the name, and `okta-name:NAME` to the group that has taken it.
 */
import { ALL, directorysOwn, type EventBody } from '#api';
import { groupKey, idOf, principalKey, type SubjectKey, type World } from '#core';
import { deleteGroup } from '../common/directory-events.js';
import type { GroupItem, OktaGroup } from './items.js';

export interface GroupTranslation {
  readonly group: string;
  readonly bodies: EventBody[];
  /** Whether the group's id has been settled by an earlier item. */
  readonly isRecorded: boolean;
  /** It takes away what is not known to be there, so it may be aimed at the wrong name. */
  readonly mayMiss: boolean;
}

interface Naming {
  /** The group's id here. */
  readonly group: string;
  /** Its present name, unless that is another of Okta's groups. */
  readonly current: string;
  readonly isRecorded: boolean;
  readonly nameOfId: { subgroup: string; group: string };
  readonly idOfName: { subgroup: string; group: string };
}

const groupsOf = (world: World, subject: SubjectKey): string[] =>
  world(subject).memberships.map(({ group }) => idOf(group));

/** `isAside` says that the name is that of a group which is not the directory's. */
function namingOf(world: World, { id, displayName }: OktaGroup, prefix: string, isAside: boolean): Naming {
  const idMarker = `${prefix}okta-id:${id}`;
  const nameMarker = (name: string): string => `${prefix}okta-name:${name}`;

  const wanted = isAside ? directorysOwn(displayName) : displayName;
  const isTaken = groupsOf(world, groupKey(nameMarker(wanted))).some((holder) => holder !== idMarker);
  const current = isTaken || prefix + displayName === ALL ? id : displayName;
  const recorded = groupsOf(world, groupKey(idMarker))
    .find((marker) => marker.startsWith(nameMarker('')))
    ?.slice(nameMarker('').length);
  const name = recorded ?? (current === id ? id : wanted);
  return {
    group: prefix + name,
    current: prefix + current,
    isRecorded: recorded !== undefined,
    nameOfId: { subgroup: idMarker, group: nameMarker(name) },
    idOfName: { subgroup: nameMarker(name), group: idMarker },
  };
}

export function translateGroupItem(
  world: World,
  item: GroupItem,
  prefix: string,
  isAside = false,
): GroupTranslation {
  const { group, current, isRecorded, nameOfId, idOfName } = namingOf(world, item.group, prefix, isAside);
  switch (item.type) {
    case 'group.user_membership.add': {
      const links = [{ group, principal: prefix + item.user }, ...(isRecorded ? [] : [nameOfId, idOfName])];
      return {
        group,
        isRecorded,
        bodies: links.map((data) => ({ type: 'member.added', data })),
        mayMiss: false,
      };
    }
    case 'group.user_membership.remove': {
      const principal = prefix + item.user;
      // SCIM may have met the group later than the hook, under its present name.
      const held = groupsOf(world, principalKey(principal));
      const groups = [
        ...new Set([group, current, ...held.filter((each) => each === directorysOwn(current))]),
      ];
      return {
        group,
        isRecorded,
        bodies: groups.map((each) => ({ type: 'member.removed', data: { group: each, principal } })),
        mayMiss: !held.some((each) => groups.includes(each)),
      };
    }
    case 'group.lifecycle.delete': {
      const bodies: EventBody[] = [deleteGroup(group)];
      // The name is free again. The id still leads to it, for the items that come late.
      if (isRecorded) bodies.push({ type: 'member.removed', data: idOfName });
      return { group, isRecorded, bodies, mayMiss: !isRecorded };
    }
  }
}
