/** The decision is `decide`'s. The rest is read from the facts themselves, which keep what has ended and why. */
import { ALL, quote } from '#api';
import { BLOCKED, type Fact, SELF } from '../facts/fact.js';
import { principalKey, resourceKey } from '../facts/keys.js';
import { NO_NOTES } from '../facts/notes.js';
import { blockedAgentOf, decide, decideIntent, pathFor } from '../read/decide.js';
import type { Path } from '../read/path.js';
import type { Intent, Question } from '../read/question.js';
import { type SentUpdate, sentUpdatesOf, withSentFacts } from '../read/sent-facts.js';
import type { Reader } from '../view.js';
import { Draft } from '../write/draft.js';
import { loadSurroundings } from '../write/endings.js';
import { causeOf } from './cause.js';
import { type Explanation, obstacle, SENT } from './explanation.js';
import { enderOf, nameOf } from './lapses.js';
import { ancestorsOf } from './places.js';
import { type Inquiry, placeStepOf, routesTo } from './routes.js';
import { stepsOfRule } from './steps.js';
import { stepsOf, tiesOf } from './ties.js';

const OVERRIDDEN = obstacle(
  'overridden',
  'the grant stands, and would allow but for the cause of the denial',
);

export async function explain(stored: Reader, asked: Question, now: number): Promise<Explanation> {
  const [decision, sent] = await stored.read(
    (world) => [decide(world, asked, now), sentUpdatesOf(world, asked, now)] as const,
  );
  const reader: Reader = {
    ...stored,
    read: (compute) => stored.read((world) => compute(withSentFacts(world, asked, now))),
  };
  const { verb, resource, principal, excludeEveryone } = asked;
  const [path, rule] = await reader.read(
    (world) => [pathFor(world, asked), world('policy').rules.get(verb)] as const,
  );

  const draft = new Draft(reader.facts, 0, 0);
  await draft.loadSlots([...path.steps.keys()].map((owner) => ({ owner, target: SELF })));
  for (const fact of sent.flatMap(standInFor)) draft.put(fact);
  const ties = await tiesOf(draft, principalKey(principal), now, Boolean(excludeEveryone));
  const inquiry = { reader, question: asked, now, draft, ties };
  const routes = await routesTo(inquiry, { kind: 'granted', name: verb, text: verb }, resourceKey(resource));
  const isEntitled = decision.allowed || decision.reason === 'approval_required';
  const wasEvaluated = isEntitled || decision.reason === 'originator_not_entitled';
  const { cause, ...evaluated } = rule && wasEvaluated ? await stepsOfRule(inquiry, rule) : {};

  const bare = {
    ...decision,
    ancestors: ancestorsOf(draft, path),
    memberships: [],
    roles: [],
    nearMisses: [],
    ...evaluated,
  };
  if (isEntitled) {
    const [open] = routes;
    if (!open?.line && !bare.steps) throw new Error('A check allows, but no grant explains it');
    return {
      ...bare,
      ...(open?.line && { ...open.line, memberships: open.memberships, grant: open.grant }),
      ...(!decision.allowed && { cause: obstacle('approval_required', String(decision.message)) }),
    };
  }

  const nearMisses = routes.map(({ obstacle = OVERRIDDEN, memberships, grant }) => ({
    ...obstacle,
    memberships,
    grant,
  }));
  if (decision.reason === 'blocked') return { ...bare, ...(await blockOn(inquiry, path)), nearMisses };
  return { ...bare, cause: cause ?? (await causeOf(decision.reason, asked, draft, path)), nearMisses };
}

/** Likewise for `decideIntent`. */
export async function explainIntent(reader: Reader, intent: Intent, now: number): Promise<Explanation> {
  const decision = await reader.read((world) => decideIntent(world, intent, now));
  const bare = { ...decision, ancestors: [], memberships: [], roles: [], nearMisses: [] };
  if (decision.allowed) return bare;
  if (decision.reason === 'approval_required')
    return { ...bare, cause: obstacle(decision.reason, String(decision.message)) };
  return { ...bare, cause: (await explain(reader, { ...intent, resource: ALL }, now)).cause };
}

async function blockOn(
  inquiry: Inquiry,
  path: Path,
): Promise<Pick<Explanation, 'cause' | 'memberships' | 'block'>> {
  const { reader, question, now, draft } = inquiry;
  const agent = await reader.read((world) => blockedAgentOf(world, question, path, now));
  const ties = agent === undefined ? inquiry.ties : await tiesOf(draft, principalKey(agent), now, true);
  const subjects = [...ties.values()].filter(({ lapse, isDoubted }) => !lapse || isDoubted);
  const slots = [...path.steps.keys()].flatMap((target) =>
    subjects.map(({ subject }) => ({ owner: subject, target })),
  );
  await draft.loadSlots(slots);
  const blocks = slots.flatMap((slot) => draft.inSlot(slot, 'block'));
  await loadSurroundings(draft, blocks);
  const block = blocks.find((fact) => fact.value === BLOCKED && !enderOf(draft, fact));
  if (!block) throw new Error('A check is blocked, but no block explains it');
  return {
    cause: obstacle(
      'blocked',
      `${nameOf(block.owner)} is blocked on ${nameOf(block.target)}${agent === undefined ? '' : `, which keeps out the agent ${quote(agent)}`}`,
      block,
    ),
    memberships: stepsOf(ties.get(block.owner)),
    block: placeStepOf(block),
  };
}

/** A sent grant or membership, at an address beside the stored one. The world has the links. */
function standInFor({ isDoubted, ...update }: SentUpdate, index: number): Fact[] {
  if (update.kind !== 'grant' && update.kind !== 'membership') return [];
  const qualifier = `${update.qualifier}\t\t${index}`;
  const stamp = isDoubted ? SENT.doubted : SENT.standing;
  return [
    {
      ...update,
      qualifier,
      stamp,
      era: 0,
      raisedIn: null,
      source: null,
      eventId: null,
      notes: NO_NOTES,
    },
  ];
}
