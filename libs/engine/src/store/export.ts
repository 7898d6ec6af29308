import type { CloudEvent, JsonObject } from '#api';
import {
  buildRecord,
  type FactInContext,
  type FactKind,
  NO_POLICY,
  type Policy,
  restate,
  roleOf,
  SELF,
  SUBTREE_ENDINGS,
} from '#core';
import type { ReadSession } from '../ports/sessions.js';
import { EndedGrants } from './ended-grants.js';
import { exclusionsIn } from './exclusions.js';

/** A subtree ending covers the tree of its era, so these are replayed era by era, each era's ending last. */
const TREE: readonly FactKind[] = [
  'parent',
  'formerParent',
  'deletion',
  'formerDeletion',
  ...SUBTREE_ENDINGS,
];

const SLOTS_AT_A_TIME = 500;

/** What gives access comes last, so that an import that stops halfway allows nothing that the whole denies. */
const PASSES: readonly (readonly FactKind[])[] = [
  ['type'],
  TREE,
  [
    'inherit',
    'inheritCutoff',
    'properties',
    'grantCutoff',
    'soleRole',
    'block',
    'suspension',
    'sessionCutoff',
    'agentBlock',
    'erasure',
  ],
  ['stop', 'limits', 'start', 'use', 'binding', 'release', 'listing', 'confinement'],
  ['definition'],
  ['membership'],
];

/** The policy, then events that rebuild every fact. */
export async function* exportEvents(session: ReadSession): AsyncGenerator<CloudEvent> {
  const [policy] = await session.facts.inSlots([{ owner: 'policy', target: SELF }]);
  const data = policy?.value ? (JSON.parse(policy.value) as JsonObject) : NO_POLICY;
  yield { specversion: '1.0', type: 'policy.applied', data };

  const ended = new EndedGrants(session, buildRecord('policy', policy ? [policy] : []) as Policy);
  const cutoffs = new Set<string>();
  for await (const fact of factsInOrder(session, ended)) {
    const event = restate(fact);
    // A restored cutoff is applied only once, so one that was repeated on a later tree goes as an ordinary event.
    const isRepeat =
      fact.kind === 'subtreeCutoff' && cutoffs.size === cutoffs.add(`${fact.stamp} ${fact.owner}`).size;
    if (event) yield isRepeat ? event : { ...event, restored: true };
  }
}

async function* factsInOrder(session: ReadSession, ended: EndedGrants): AsyncGenerator<FactInContext> {
  for (const kinds of PASSES) {
    for await (const fact of session.factsOfKinds(kinds, kinds === TREE)) {
      if (SUBTREE_ENDINGS.some((kind) => kind === fact.kind)) ended.note(fact);
      yield fact;
    }
  }
  const exclusions = await exclusionsIn(session);
  const excludes = (fact: FactInContext): boolean =>
    fact.kind === 'link' ? exclusions.hasLink(fact.qualifier) : exclusions.hasRole(roleOf(fact));
  for (const first of exclusions.isEmpty ? [false] : [true, false]) {
    for await (const fact of session.factsOfKinds(['link'], false)) if (excludes(fact) === first) yield fact;
    for await (const slots of slotsOf(session.factsOfKinds(['grant', 'roleCutoff'], false)))
      yield* (await ended.revokedIn(slots))
        .flatMap(withoutRepeats)
        .filter((fact) => excludes(fact) === first);
  }
}

/** Some slots at a time. */
async function* slotsOf(facts: AsyncIterable<FactInContext>): AsyncGenerator<FactInContext[][]> {
  const slots: FactInContext[][] = [];
  for await (const fact of facts) {
    const last = slots.at(-1);
    if (last?.[0]?.owner === fact.owner && last[0].target === fact.target) {
      last.push(fact);
      continue;
    }
    if (slots.length === SLOTS_AT_A_TIME) yield slots.splice(0);
    slots.push([fact]);
  }
  yield slots;
}

/** A revocation leaves a tombstone and a cutoff, and either one's event makes both. Cutoffs come before what they end. */
function withoutRepeats(slot: readonly FactInContext[]): FactInContext[] {
  const grants = slot.filter(({ kind }) => kind === 'grant');
  const revoked = new Set(grants.flatMap(({ value, qualifier }) => (value === null ? qualifier : [])));
  return [
    ...slot.filter(({ kind, qualifier }) => kind === 'roleCutoff' && !revoked.has(qualifier)),
    ...grants,
  ];
}
