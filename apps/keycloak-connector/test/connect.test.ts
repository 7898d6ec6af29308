import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { doubtDifferences } from '../src/compare.js';
import { State } from '../src/state.js';
import { runSayso, scratchFolder } from '../../cli/test/cli.js';

it('does not take the users of another realm of the same name for deleted', async () => {
  const state = new State(join(await scratchFolder(), 'state.db'));
  const items = [{ type: 'member.added', data: { principal: 'ann', group: 'kc:role:everyone' } }];
  const compareWith = (...existing: string[]) =>
    doubtDifferences('kc', state, { json: async () => ({ items }) } as never, {
      read: async (subjects) => ({
        facts: new Map(
          subjects.map((subject) => [subject, [existing.includes(subject) ? 'exists' : 'deleted']]),
        ),
        failures: new Map(),
      }),
    });
  await expect(compareWith()).rejects.toThrow('pass a --source of its own');
  expect(state.subjects()).toEqual([]);
  expect(await compareWith('role:everyone')).toEqual(['user:ann']);
  state.close();
});

describe('sayso connect keycloak', () => {
  /** Each of these ends before it would connect to anything. */
  async function refusal(flags: string[], env = {}) {
    const command = [
      'connect',
      'keycloak',
      '--keycloak-url',
      'http://127.0.0.1:1',
      '--realm',
      'acme',
      ...flags,
    ];
    const { code, stderr } = await runSayso(command, {
      env: { SAYSO_KEYCLOAK_CLIENT_SECRET: 'secret', SAYSO_KEY: 'key', ...env },
      cwd: await scratchFolder(),
    });
    expect(code).toBe(2);
    return stderr;
  }

  it.each([
    ['set SAYSO_KEYCLOAK_CLIENT_SECRET', [], { SAYSO_KEYCLOAK_CLIENT_SECRET: '' }],
    ['--to kafka needs SAYSO_KAFKA_BROKERS', ['--to', 'kafka'], {}],
    ['needs SAYSO_KAFKA_SASL_USERNAME', [], { SAYSO_KAFKA_SASL_MECHANISM: 'plain' }],
    ['must be at most 7d', ['--reconcile', '30d'], {}],
  ])('says "%s"', async (cause, flags, env) => {
    expect(await refusal(flags, env)).toContain(cause);
  });

  it("refuses another source's state file, and one that is no state file", async () => {
    const folder = await scratchFolder();
    const [foreign, broken] = [join(folder, 'foreign.db'), join(folder, 'notes.txt')];
    const state = new State(foreign);
    state.bindTo('source', 'keycloak:other');
    state.close();
    await writeFile(broken, 'Not a database.\n'.repeat(100));
    expect(await refusal(['--state', foreign])).toContain(
      'is for the source keycloak:other, not keycloak:acme',
    );
    expect(await refusal(['--state', broken])).toContain(`cannot use the state file ${broken}`);
  });
});
