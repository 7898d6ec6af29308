import type { CloudEvent, JsonObject } from '#api';
import { type FactKind, NO_POLICY, restate, SELF, SUBTREE_REVOCATION } from '#core';
import type { ReadSession } from '../ports/sessions.js';

/** A subtree revocation covers the tree of its era, so these are replayed era by era, each era's subtree revocation last. */
const TREE: readonly FactKind[] = [
  'parent',
  'formerParent',
  'deletion',
  'formerDeletion',
  SUBTREE_REVOCATION,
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
  ],
  ['stop', 'release', 'listing', 'confinement'],
  ['definition'],
  ['membership'],
  ['grant'],
];

/** The policy, then events that rebuild every fact. */
export async function* exportEvents(session: ReadSession): AsyncGenerator<CloudEvent> {
  const [policy] = await session.facts.inSlots([{ owner: 'policy', target: SELF }]);
  const data = policy?.value ? (JSON.parse(policy.value) as JsonObject) : NO_POLICY;
  yield { specversion: '1.0', type: 'policy.applied', data };

  for (const kinds of PASSES) {
    for await (const fact of session.factsOfKinds(kinds, kinds === TREE)) {
      const event = restate(fact);
      if (event) yield { ...event, restored: true };
    }
  }
}
