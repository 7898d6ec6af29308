import {
  type CloudEvent,
  type FactInContext,
  type FactKind,
  type JsonObject,
  NO_POLICY,
  restate,
} from '#core';
import { sql } from 'kysely';
import type { Database } from './tables.js';

const ROWS_PER_FETCH = 1000;

/** A departure covers the tree of its era, so these are replayed era by era, each era's departure last. */
const TREE: readonly FactKind[] = ['parent', 'formerParent', 'deletion', 'formerDeletion', 'departure'];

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

/** The policy, then events that rebuild every fact. `database` must be a snapshot. */
export async function* exportEvents(database: Database): AsyncGenerator<CloudEvent> {
  const policy = await database
    .selectFrom('facts')
    .select('value')
    .where('owner', '=', 'policy')
    .executeTakeFirst();
  yield {
    specversion: '1.0',
    type: 'policy.applied',
    data: policy?.value ? (JSON.parse(policy.value) as JsonObject) : NO_POLICY,
  };

  for (const kinds of PASSES) {
    for await (const fact of streamFacts(database, kinds)) {
      const event = restate(fact);
      if (event) yield { ...event, restored: true };
    }
  }
}

function streamFacts(database: Database, kinds: readonly FactKind[]): AsyncIterable<FactInContext> {
  return database
    .selectFrom('facts as f')
    .leftJoin('facts as t', (join) =>
      join.onRef('t.owner', '=', 'f.owner').on('t.target', '=', '').on('t.kind', '=', 'type'),
    )
    .select(['f.owner', 'f.target', 'f.kind', 'f.qualifier', 'f.value', 'f.stamp', 'f.era', 'f.source'])
    .select(['f.event_id as eventId', 't.value as ownerType', 't.stamp as ownerTypeStamp'])
    .where('f.kind', 'in', kinds)
    .$if(kinds === TREE, (query) =>
      query
        .orderBy('f.era')
        .orderBy(sql`f.kind = 'departure'`)
        .orderBy('f.owner')
        .orderBy('f.stamp'),
    )
    .orderBy('f.owner')
    .orderBy('f.target')
    .orderBy('f.kind')
    .orderBy('f.qualifier')
    .stream(ROWS_PER_FETCH);
}
