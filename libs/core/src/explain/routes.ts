/** The grants that make a holding true on one resource, or nearly. */
import { LIMITS } from '#api';
import { type Fact, labelOf, roleOf, SELF, type Slot } from '../facts/fact.js';
import { idOf, isHoldersKey, isPrincipalKey, type ResourceKey, shareOf, subjectOf } from '../facts/keys.js';
import { statedIn } from '../facts/validity.js';
import { Evaluation } from '../read/evaluation.js';
import type { Question } from '../read/question.js';
import { shareIn } from '../read/resource-record.js';
import type { Holding } from '../rules/rule.js';
import type { Reader } from '../view.js';
import type { Draft } from '../write/draft.js';
import { loadSurroundings } from '../write/endings.js';
import { isBan } from '../write/relations.js';
import {
  type BlockStep,
  type GrantStep,
  type MembershipStep,
  obstacle,
  type Obstacle,
  witnessOf,
} from './explanation.js';
import { lapseOf, nameOf } from './lapses.js';
import { placesOf } from './places.js';
import { type Line, lineOf, shortcomingOf } from './roles.js';
import { stepsOf, type Tie } from './ties.js';

/** What the parts of one explanation share. */
export interface Inquiry {
  readonly reader: Reader;
  readonly question: Question;
  readonly now: number;
  readonly draft: Draft;
  readonly ties: ReadonlyMap<string, Tie>;
}

export interface Route {
  readonly memberships: MembershipStep[];
  readonly grant: GrantStep;
  /** The one thing in its way. */
  readonly obstacle: Obstacle | undefined;
  /** For the first that has nothing in its way. */
  readonly line: Line | undefined;
}

const EVERYONE_EXCLUDED = obstacle('everyone_excluded', 'the check leaves out the grants of group "*"');

/** The first that is open, if there is one, and then the nearest misses. */
export async function routesTo(inquiry: Inquiry, holding: Holding, resource: ResourceKey): Promise<Route[]> {
  const { reader, question, now, draft, ties } = inquiry;
  const path = await reader.read((world) => new Evaluation(world, question, now).placeOf(resource).path);
  const places = await placesOf(reader, draft, path);
  const shares = (await draft.related('owner', [...places.keys()])).filter((fact) => fact.kind === 'share');
  await draft.loadSlots([
    ...shares.map((share) => ({ owner: shareIn(share).subject, target: share.owner })),
    ...[...ties.values()].flatMap(({ subject }) =>
      [...places.keys()].map((target) => ({ owner: subject, target }) as Slot),
    ),
  ]);
  const grants = [...places.keys()].flatMap((place) =>
    [...draft.loaded('target', place)]
      .flatMap((fact) => grantIn(draft, fact) ?? [])
      .filter(({ owner }) => ties.has(owner) || isHoldersKey(owner))
      .sort(
        (left, right) =>
          (ties.get(left.owner)?.rank ?? Infinity) - (ties.get(right.owner)?.rank ?? Infinity) || 0,
      ),
  );
  await loadSurroundings(draft, grants);
  await draft.loadSlots([{ owner: 'policy', target: SELF }]);

  const routes = await reader.read((world) => {
    const evaluation = new Evaluation(world, question, now);
    const asked = { world, draft, path, holding, judge: evaluation.judgeAt(evaluation.placeOf(resource)) };
    const distanceTo = (subject: Fact<'grant'>['owner']): Obstacle | undefined => {
      if (!isHoldersKey(subject))
        return ties.get(subject)?.lapse ?? (evaluation.isSure(subject) ? undefined : EVERYONE_EXCLUDED);
      const isAmong = evaluation.isAmong(shareIn(shareOf(subject)));
      return isAmong ? undefined : obstacle('not_a_holder', `the principal is not among ${nameOf(subject)}`);
    };
    let isFirst = true;
    return grants.flatMap((grant): Route[] => {
      const shortcoming = shortcomingOf(grant, asked);
      const lapse = lapseOf(draft, grant, now, isBan(grant, world('policy')));
      // A role that was deleted is undefined too, which is one thing and not two.
      const ofRole = lapse && shortcoming?.kind === 'role_undefined' ? undefined : shortcoming;
      if (isHoldersKey(grant.owner) && (!isFirst || ofRole?.kind === 'role_lacks_verb')) return [];
      const [only, another] = [distanceTo(grant.owner), lapse, places.get(grant.target), ofRole].filter(
        Boolean,
      );
      const line = !only && isFirst ? lineOf(grant, asked) : undefined;
      isFirst &&= !line;
      return another
        ? []
        : [{ memberships: stepsOf(ties.get(grant.owner)), grant: grantStepOf(grant), obstacle: only, line }];
    });
  });
  // Most people hold some lesser role, so that is the last thing worth telling.
  const rankOf = ({ line, obstacle }: Route): number =>
    line ? 0 : obstacle?.kind === 'role_lacks_verb' ? 2 : 1;
  return routes.sort((left, right) => rankOf(left) - rankOf(right)).slice(0, LIMITS.nearMisses);
}

/** Compaction leaves only the cutoff of a grant that was revoked. */
function grantIn(draft: Draft, fact: Fact): Fact<'grant'> | undefined {
  if (fact.kind !== 'roleCutoff') return fact.kind === 'grant' ? fact : undefined;
  const tombstone = { ...fact, kind: 'grant', value: null } as const;
  return draft.get(tombstone) ? undefined : tombstone;
}

export function placeStepOf(fact: Fact): BlockStep {
  const via = isPrincipalKey(fact.owner) ? {} : subjectOf(fact.owner);
  return { resource: idOf(fact.target), ...via, ...witnessOf(fact.value === null ? undefined : fact) };
}

function grantStepOf(grant: Fact): GrantStep {
  const label = labelOf(grant)?.split('\t')[0];
  return { role: roleOf(grant), ...placeStepOf(grant), ...(label && { label }), ...statedIn(grant.value) };
}
