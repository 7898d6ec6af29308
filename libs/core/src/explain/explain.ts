/** The decision is `decide`'s. The rest is read from the facts themselves, which keep what has ended and why. */
import { LIMITS } from '#api';
import { BLOCKED, type Fact, SELF } from '../facts/fact.js';
import { idOf, isGroupKey, principalKey } from '../facts/keys.js';
import { decide, pathFor } from '../read/decide.js';
import { judgeOf } from '../read/judge.js';
import type { Question } from '../read/question.js';
import { ownSubjectsOf } from '../read/walk.js';
import type { Reader } from '../view.js';
import { Draft } from '../write/draft.js';
import { loadSurroundings } from '../write/endings.js';
import { causeOf } from './cause.js';
import {
  type BlockStep,
  type Explanation,
  type GrantStep,
  type NearMiss,
  obstacle,
  type Obstacle,
  witnessOf,
} from './explanation.js';
import { enderOf, expiryOf, lapseOf, nameOf } from './lapses.js';
import { ancestorsOf, placesOf } from './places.js';
import { lineOf, shortcomingOf } from './roles.js';
import { stepsOf, type Tie, tiesOf } from './ties.js';

export async function explain(reader: Reader, question: Question, now: number): Promise<Explanation> {
  const [decision, path] = await reader.read(
    (world) => [decide(world, question, now), pathFor(world, question)] as const,
  );
  const principal = principalKey(question.principal);
  const draft = new Draft(reader.facts, 0, 0);
  const ties = await tiesOf(draft, principal, now, Boolean(question.excludeEveryone));
  const places = await placesOf(reader, draft, path);
  const tieOf = ({ owner }: Fact): Tie => ties.get(owner) as Tie;

  const nearness = new Map([...places.keys()].map((key, index) => [key, index]));
  const held = [...ties.keys()]
    .flatMap((subject) => [...draft.loaded('owner', subject)].filter(({ target }) => places.has(target)))
    .sort((left, right) => Number(nearness.get(left.target)) - Number(nearness.get(right.target)));
  await loadSurroundings(draft, held);
  await draft.loadSlots([{ owner: 'policy', target: SELF }]);

  const { routes, line } = await reader.read((world) => {
    const asked = { world, draft, path, verb: question.verb, judge: judgeOf(world, question) };
    const own = question.excludeEveryone ? ownSubjectsOf(world, principal, now) : undefined;
    const judged = held
      .filter((fact) => fact.kind === 'grant')
      .map((grant) => {
        const shortcoming = shortcomingOf(grant, asked);
        const lapse = lapseOf(draft, grant, now);
        // A role that was deleted is undefined too, which is one thing and not two.
        const ofRole = lapse && shortcoming?.kind === 'role_undefined' ? undefined : shortcoming;
        const excluded = own?.has(grant.owner) === false ? EVERYONE_EXCLUDED : undefined;
        const obstacles = [tieOf(grant).lapse ?? excluded, lapse, places.get(grant.target), ofRole];
        return { grant, obstacles: obstacles.filter((each) => each !== undefined) };
      });
    const open = judged.find(({ obstacles }) => obstacles.length === 0)?.grant;
    return { routes: judged, line: open && { grant: open, ...lineOf(open.qualifier, asked) } };
  });

  const bare = {
    ...decision,
    ancestors: ancestorsOf(draft, path),
    memberships: [],
    roles: [],
    nearMisses: [],
  };
  if (decision.allowed) {
    if (!line) throw new Error('A check allows, but no grant explains it');
    return { ...bare, ...line, memberships: stepsOf(tieOf(line.grant)), grant: grantStepOf(line.grant) };
  }

  const nearMisses = routes
    .filter(({ obstacles }) => obstacles.length <= 1)
    .sort((left, right) => Number(isFarFetched(left.obstacles)) - Number(isFarFetched(right.obstacles)))
    .slice(0, LIMITS.nearMisses)
    .map(({ grant, obstacles: [only = OVERRIDDEN] }): NearMiss => {
      return { ...only, memberships: stepsOf(tieOf(grant)), grant: grantStepOf(grant) };
    });
  if (decision.reason !== 'blocked') {
    return { ...bare, cause: await causeOf(decision.reason, question, draft, path), nearMisses };
  }
  const block = held.find(
    (fact) =>
      fact.kind === 'block' &&
      fact.value === BLOCKED &&
      path.steps.has(fact.target) &&
      !tieOf(fact).lapse &&
      !enderOf(draft, fact),
  );
  if (!block) throw new Error('A check is blocked, but no block explains it');
  const cause = obstacle('blocked', `${nameOf(block.owner)} is blocked on ${nameOf(block.target)}`, block);
  return { ...bare, cause, memberships: stepsOf(tieOf(block)), block: placeStepOf(block), nearMisses };
}

const EVERYONE_EXCLUDED = obstacle('everyone_excluded', 'the check leaves out the grants of group "*"');

const OVERRIDDEN = obstacle(
  'overridden',
  'the grant stands, and would allow but for the cause of the denial',
);

/** Most people hold some lesser role, so that is the last thing worth telling. */
function isFarFetched([only]: readonly Obstacle[]): boolean {
  return only?.kind === 'role_lacks_verb';
}

function placeStepOf(fact: Fact): BlockStep {
  const group = isGroupKey(fact.owner) ? { group: idOf(fact.owner) } : {};
  return { resource: idOf(fact.target), ...group, ...witnessOf(fact.value === null ? undefined : fact) };
}

function grantStepOf(grant: Fact): GrantStep {
  return { role: grant.qualifier, ...placeStepOf(grant), ...expiryOf(grant) };
}
