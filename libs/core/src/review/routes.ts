/** The ways by which what is given to a group, or to the holders of something, reaches a principal. */
import type { Verdict } from '../conditions/condition.js';
import { EVERYONE, idOf, type SubjectKey } from '../facts/keys.js';
import { Evaluation, type Place } from '../read/evaluation.js';
import type { Judge } from '../read/judge.js';
import type { World } from '../read/records.js';
import type { Share } from '../read/resource-record.js';
import type { Membership } from '../read/subject-record.js';

/** From the member's own on. */
export type Route = readonly Membership[];

export const startOf = (route: readonly Pick<Membership, 'validity'>[]): number =>
  Math.max(...route.map(({ validity }) => validity.startsAt));

export const endOf = (route: readonly Pick<Membership, 'validity'>[]): number =>
  Math.min(...route.map(({ validity }) => validity.expiresAt));

/** One route to each group that the member is in or will be: one that has started if any has, and then the longest-lasting. */
export function routesOf(world: World, member: SubjectKey, now: number): Map<SubjectKey, Route> {
  const beats = (route: Route, other: Route): boolean => {
    const [start, rival] = [Math.max(startOf(route), now), Math.max(startOf(other), now)];
    return start === rival ? endOf(route) > endOf(other) : start < rival;
  };
  const routes = new Map<SubjectKey, Route>([[member, []]]);
  const queue = [member];
  for (const from of queue) {
    for (const membership of world(from).memberships) {
      const { group, stamp } = membership;
      const [route, known] = [[...(routes.get(from) as Route), membership], routes.get(group)];
      if (group === EVERYONE || stamp <= world(group).deletedAt) continue;
      if (endOf(route) <= Math.max(startOf(route), now) || (known && !beats(route, known))) continue;
      routes.set(group, route);
      queue.push(group);
    }
  }
  return routes;
}

/** Takes a condition to hold if it cannot be decided without what a check sends. */
class Hopeful extends Evaluation {
  override judgeAt(place: Place): Judge {
    const judge = super.judgeAt(place);
    return (...asked): Verdict => {
      const verdict = judge(...asked);
      return verdict.failure === undefined ? verdict : { holds: true };
    };
  }
}

/** Undefined if the principal is not one of the holders. */
export function standingAmong(
  world: World,
  principal: string,
  share: Share,
  now: number,
): 'active' | 'conditional' | undefined {
  const question = { principal, verb: share.rule.name, resource: idOf(share.resource) };
  if (new Evaluation(world, question, now).isAmong(share)) return 'active';
  return new Hopeful(world, question, now).isAmong(share) ? 'conditional' : undefined;
}
