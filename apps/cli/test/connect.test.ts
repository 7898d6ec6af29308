import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, it } from '@jest/globals';
import { State } from '../src/connect/state.js';
import { runSayso, scratchFolder } from './cli.js';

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
