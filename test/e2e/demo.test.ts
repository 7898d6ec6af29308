import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';

const temporary = mkdtempSync(join(tmpdir(), 'sayso-demo-test-'));
afterAll(() => rmSync(temporary, { recursive: true }));

const withoutTimings = (text: string) => text.replaceAll(/\d+ ms/g, 'some ms');

describe('the demo', () => {
  let stdout: string, stderr: string;

  beforeAll(async () => {
    // It would fail on this setting if it took any from its environment.
    const env = { ...process.env, TMPDIR: temporary, SAYSO_DATABASE_URL: 'not a URL' };
    const options = { env, timeout: 50_000 };
    ({ stdout, stderr } = await promisify(execFile)(process.execPath, ['examples/demo/main.js'], options));
  });

  it.each(['broad', 'narrow'])(
    "lets a viewer's guest in on a %s scope, unless the person is checked",
    (breadth) => {
      expect(stdout).toMatch(new RegExp(`${breadth} scope +scope +201 Created +YES`));
      expect(stdout).toMatch(
        new RegExp(`${breadth} scope +scope and person +403 originator_not_entitled +no`),
      );
    },
  );

  it('refuses the seventh call after a migration, and aborts a long call after a revocation', () => {
    expect(stdout).toMatch(
      /calls 1 to 6: invited.*\n.*migrated applied.*\n +call 7: originator_not_entitled/,
    );
    expect(stdout).toMatch(/revoked applied.*\n +aborted \d+ ms .*: originator_not_entitled/);
  });

  it('lets an injected instruction neither read another folder nor mail the first one out', () => {
    expect(stdout).toMatch(/reads dir_payroll +outside_task\n.* 403 run_mismatch\n/);
    expect(stdout).toMatch(/mail went to: cfo@acme.example\n/);
  });

  it('replays every audit entry to its own decision, with the grant of then', () => {
    expect(stdout).toMatch(/come out otherwise: 0\n.*was granted: u_admin was admin on org_acme/);
  });

  it('prints what the README shows', () => {
    const shown = /^#+ The confused deputy$.*?^```text\n(1\. .*?)^```$/ms.exec(
      readFileSync('README.md', 'utf8'),
    );
    expect(withoutTimings(stdout)).toBe(withoutTimings(shown[1]));
  });

  it('warns of nothing, and leaves nothing behind', () => {
    expect(stderr).toBe('');
    expect(readdirSync(temporary)).toEqual([]);
  });
});
