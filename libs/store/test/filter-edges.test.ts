// What the worlds of the property test never make.
import { describe, expect, it, jest } from '@jest/globals';
import Database from 'better-sqlite3';
import { LIMITS } from '#api';
import { createEngine } from '#embedded';
import { SYSTEM_CLOCK } from '#engine';
import { whereOf } from '../../client/src/sql/index.js';
import { event, place } from '../../../test/support/relations-world.js';
import { EMBEDDED_PLACES, fixtures } from './helpers.js';

const verb = 'read';
const asked = { principal: 'ann', verb, type: 'doc' };
const granted = (resource: string, subject: object = { principal: 'ann' }) =>
  event('role.granted', { ...subject, role: 'viewer', resource });
const blocked = (resource: string, subject: object = { principal: 'ann' }) =>
  event('access.blocked', { ...subject, resource });
const range = (length: number) => Array.from({ length }, (_, index) => index);

const COLUMNS = {
  id: 'id',
  parent: 'parent',
  properties: { owner: 'owner', level: { column: 'level', type: 'integer' } },
} as const;
const DESCRIBED = [null, 'ann', 'a\\n'].flatMap((owner) =>
  [null, -1, 1].map((level) => ({ id: `row_${owner?.length}_${level}`, parent: 'ws', owner, level })),
);
const anyOf = (count: number, test: (index: number) => string) => range(count).map(test).join(' || ');

describe.each(EMBEDDED_PLACES)('%s, a filter', (name, emptyPlace) => {
  const { open } = fixtures(emptyPlace);

  async function start(when?: string) {
    const engine = createEngine(SYSTEM_CLOCK, await open(), { audit: 'none' });
    const key = engine.access.adminKey;
    const policy = { roles: { viewer: { verbs: [when ? { verb, when } : verb] } } };
    await engine.policies.replace(key, JSON.stringify(policy), undefined);
    const filter = (more = {}) => engine.lists.filter(key, { ...asked, ...more });
    /** The ids that it selects, which have to be those that checks allow. */
    async function select(rows) {
      const { text, values } = whereOf(await filter(), COLUMNS, { dialect: 'sqlite' });
      const table = new Database(':memory:').exec('create table rows (id, parent, owner, level)');
      const allowed = [];
      for (const { id, parent, owner = null, level = null } of rows) {
        table.prepare('insert into rows values (?, ?, ?, ?)').run(id, parent, owner, level);
        const sent = Object.entries({ owner, level }).filter(([, value]) => value !== null);
        const check = { principal: 'ann', verb, resource: id, parent };
        const properties = { resource: Object.fromEntries(sent) };
        if ((await engine.checks.one(key, { ...check, properties })).allowed) allowed.push(id);
      }
      const selected = table.prepare(`select id from rows where ${text}`).pluck().all(values);
      table.close();
      expect(selected).toEqual(allowed);
      return selected;
    }
    return { filter, select, send: (...events) => engine.writer.send(key, events) };
  }

  it('has the blocks and grants of a principal and a group that hold over 1,000 facts', async () => {
    const { send, select } = await start();
    const team = { group: 'team' };
    await send(
      ...['ws', 'other'].map((id) => place(id, 'folder', null)),
      ...['closed', 'walled'].map((id) => place(id, 'folder', 'ws')),
      event('member.added', { ...team, principal: 'ann' }),
      ...range(1001).flatMap((index) => [granted(`own_${index}`), granted(`team_${index}`, team)]),
      ...[granted('ws'), blocked('closed'), blocked('secret'), blocked('walled', team)],
    );
    const rows = [
      ...['ws', 'other', 'closed', 'walled'].map((parent) => ({ id: `in_${parent}`, parent })),
      ...[
        { id: 'secret', parent: 'ws' },
        { id: 'own_1', parent: 'other' },
        { id: 'own_2', parent: 'walled' },
      ],
      ...[
        { id: 'team_1', parent: null },
        { id: 'team_2', parent: 'closed' },
      ],
    ];
    expect(await select(rows)).toEqual(['in_ws', 'own_1', 'team_1']);
  });

  it('keeps the blocks of someone who was erased', async () => {
    const { send, select } = await start();
    await send(granted('ws', { group: '*' }), blocked('secret'));
    await send(event('principal.erased', { principal: 'ann' }));
    expect(await select(['plain', 'secret'].map((id) => ({ id, parent: 'ws' })))).toEqual(['plain']);
  });

  if (name === 'in memory') {
    it.each([
      'resource.properties.level > -1',
      '-1 >= resource.properties.level',
      'resource.properties.?level.orValue(-1) < 0',
      'resource.properties.level in [-1, 2.0]',
      'resource.properties.level != 1.5',
      "resource.properties.owner == r'a\\n'",
      "resource.properties.owner == (('''ann'''))",
      "resource.properties.owner == string(b'ann')",
      "resource.properties['owner'] in ['ann', 'bo'].filter(each, each != 'bo')",
      "[1].exists(each, each == 1) && resource.properties[?'owner'].hasValue()",
      'resource.properties.level == 0x1 || resource.properties.level < -1e-3',
      'resource.properties.owner != null',
      '!(resource.properties.owner in [])',
      '!(resource.properties.level == context.missing)',
      "principal.id == 'ann' // So.\n && !has(resource.properties.owner)",
      `${anyOf(80, (index) => `principal.id == 'u${index}'`)} || resource.properties.level == 1`,
      `${anyOf(80, (index) => `principal.id == 'u${index}'`)} || true`,
      `resource.properties.level < ${range(40).join(' + 1 - ')} + 743`,
      'resource.properties.level == 8 / (4 / 2) - (3 - 2) - 2 * (3 - 2) % 3',
    ])('says what remains of %s', async (when) => {
      const { send, select } = await start(when);
      await send(granted('ws'));
      await select(DESCRIBED);
    });

    it.each([
      'resource.properties.owner.hasValue()',
      'resource.properties.level in {1: true}',
      "resource.properties.owner in {'ann': 1}",
      '!(resource.properties.level in {1: true})',
      'resource.?properties.owner.hasValue()',
      "resource.?properties.?owner.orValue('') == 'ann'",
      "resource.properties.owner.orValue('') == 'ann'",
      "resource.properties.?owner.orValue(resource.id) == 'ann'",
      "['ann'].exists(each, each == resource.properties.owner)",
      "cel.bind(row, resource, row.properties.owner == 'ann')",
      'resource.properties.level == 1u',
      '-resource.properties.level == 1',
      'has(resource.id)',
      'resource.?id.hasValue()',
      "resource.?id.orValue('') == 'row_3_1'",
      `resource.properties.level < ${'1 + 2 * ('.repeat(40)}0${')'.repeat(40)}`,
    ])('refuses %s, or says it exactly', async (when) => {
      const { send, select, filter } = await start(when);
      await send(granted('ws'));
      const refusal = await filter().then(
        () => undefined,
        (error) => error,
      );
      if (refusal) expect(refusal).toMatchObject({ code: 'invalid_request' });
      else await select(DESCRIBED);
    });

    it('is refused past each of its limits', async () => {
      const pairs = range(9).map((n) => `(resource.properties.a${n} || resource.properties.b${n})`);
      const wide = await start(pairs.join(' && '));
      await wide.send(granted('ws'));
      await expect(wide.filter()).rejects.toThrow(`over ${LIMITS.filterTerms} alternatives`);

      const { send, filter } = await start();
      await send(...range(10).flatMap((n) => [place(`dir_${n}`, 'folder', null), granted(`dir_${n}`)]));
      for (const [limit, message] of Object.entries({
        filterCandidates: 'over 9 resources',
        filterChecks: 'over 9 checks',
        filterValues: 'over 9 values',
      })) {
        const replaced = jest.replaceProperty(LIMITS as Record<string, number>, limit, 9);
        const refusal = await filter().catch((error) => error);
        replaced.restore();
        expect(refusal).toMatchObject({ code: 'too_large', message: expect.stringContaining(message) });
      }
    });
  }
});
