import type { CloudEvent, JsonObject } from '#api';
import { type FactInContext, type FactKind, NO_POLICY, restate, roleOf, SELF, SUBTREE_ENDINGS } from '#core';
import type { ReadSession } from '../ports/sessions.js';
import { exclusionsIn } from './exclusions.js';

/** A subtree ending covers the tree of its era, so these are replayed era by era, each era's ending last. */
const TREE: readonly FactKind[] = [
  'parent',
  'formerParent',
  'deletion',
  'formerDeletion',
  ...SUBTREE_ENDINGS,
];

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

  for await (const fact of factsInOrder(session)) {
    const event = restate(fact);
    if (event) yield { ...event, restored: true };
  }
}

async function* factsInOrder(session: ReadSession): AsyncGenerator<FactInContext> {
  for (const kinds of PASSES) yield* session.factsOfKinds(kinds, kinds === TREE);
  const exclusions = await exclusionsIn(session);
  const excludes = (fact: FactInContext): boolean =>
    fact.kind === 'link' ? exclusions.hasLink(fact.qualifier) : exclusions.hasRole(roleOf(fact));
  for (const first of exclusions.isEmpty ? [false] : [true, false]) {
    for await (const fact of session.factsOfKinds(['link'], false)) if (excludes(fact) === first) yield fact;
    for await (const slot of slotsOf(session.factsOfKinds(['grant', 'roleCutoff'], false)))
      yield* withoutRepeats(slot).filter((fact) => excludes(fact) === first);
  }
}

async function* slotsOf(facts: AsyncIterable<FactInContext>): AsyncGenerator<FactInContext[]> {
  const slot: FactInContext[] = [];
  for await (const fact of facts) {
    if (slot[0] && (slot[0].owner !== fact.owner || slot[0].target !== fact.target)) yield slot.splice(0);
    slot.push(fact);
  }
  yield slot;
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
