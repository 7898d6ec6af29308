import assert from 'node:assert/strict';
import { Sayso } from '@sayso/client';
import { whereOf } from '@sayso/client/sql';
import pg from 'pg';
import { grant } from '../../support/grants.js';
import { drive } from '../load/drive.js';
import { median, ratios, times } from '../numbers.js';
import { factor, ms, progress, spread, under, whole } from '../report.js';
import { alternate, awake } from '../rounds.js';
import { warmSayso } from '../systems/sayso.js';
import { worldOf } from '../world.js';

const PAGE = 25;
const USERS = 100;
const COLUMNS = { id: 'id', parent: 'workspace' };

/** A sorted page from the user's own table, whose rows Sayso has never heard of. */
export async function filter(stage) {
  const { scale, seconds } = stage.options;
  const { size } = worldOf(stage);
  const node = await warmSayso(stage, { profile: 'filter' });
  const sayso = new Sayso({ url: node.server.url, key: node.key });
  const pool = new pg.Pool({ connectionString: await stage.database() });
  stage.afterSection(() => pool.end());

  const counts = [1_000_000 * scale, 10_000_000 * scale];
  for (const count of counts) {
    progress(`Making a table of ${whole(count)} rows`);
    await pool.query(`
      create unlogged table rows_${count} as
      select 'row_' || n as id, 'ws_' || n % ${size.workspaces} as workspace, hashint4(n) as rank
      from generate_series(1, ${count}) as n;
      create index on rows_${count} (rank);
      analyze rows_${count}`);
  }

  // The second hundred users each have a row shared with them, which may lie in any workspace.
  const kinds = { 'By their workspaces': 0, 'With a shared row': USERS };
  await awake(node, () =>
    node.api.sendAll([
      ...times(USERS, (at) => grant(`user_${USERS + at}`, `row_${at + 1}`)),
      ...times(2 * USERS, (at) => ({
        type: 'access.blocked',
        data: { principal: `user_${at}`, resource: `row_${1000 + at}` },
      })),
    ]),
  );
  const systems = Object.entries(kinds).flatMap(([kind, first]) =>
    counts.map((count) => ({ name: `${kind}, ${whole(count)} rows`, server: node.server, count, first })),
  );
  const results = await alternate(stage, systems, ({ count, first }) => {
    async function page(principal) {
      const allowed = await sayso.listFilter({ principal, verb: 'documents:read', type: 'doc' });
      const { text, values } = whereOf(allowed, COLUMNS, { dialect: 'postgres' });
      const { rowCount } = await pool.query(
        `select * from rows_${count} where ${text} order by rank limit ${PAGE}`,
        values,
      );
      assert.equal(rowCount, PAGE);
    }
    return drive(
      page,
      times(USERS, (at) => `user_${first + at}`),
      { inFlight: 1, seconds },
    );
  });

  const pairs = Object.keys(kinds).map((kind, index) => [
    kind,
    ...results.slice(2 * index).map(({ each }) => each('p50Ms')),
  ]);
  return {
    title: `A sorted page of ${PAGE}, by a filter`,
    table: [
      ['Users and table', 'p50', 'p99'],
      ...results.map(({ name, each }) => [name, spread(each('p50Ms'), ms), ms(median(each('p99Ms')))]),
    ],
    notes: [
      'Each time covers the filter and the query. A user sees about 1% of the rows, and is blocked on one.',
    ],
    targets: pairs.flatMap(([kind, small, large]) => [
      under(`${kind}: a page`, small, 20, ms),
      under(`${kind}: at ten times the rows`, ratios(large, small), 2, factor),
    ]),
    raw: results.map(({ name, rounds }) => ({ name, rounds })),
  };
}
