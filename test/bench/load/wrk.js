import assert from 'node:assert/strict';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runProgram } from '../../servers/programs.js';

const SCRIPT = fileURLToPath(new URL('checks.lua', import.meta.url));

/** @returns {Promise<import('./drive.js').Timing>} */
export async function wrk({ url, headers, encode }, questions, { inFlight, seconds, mayBeRefused = false }) {
  const folder = await mkdtemp(join(tmpdir(), 'sayso-wrk-'));
  try {
    const bodies = join(folder, 'bodies');
    await writeFile(bodies, questions.map(({ check }) => encode(check)).join('\n'));
    const output = await runProgram('wrk', [
      ...['-t1', `-c${inFlight}`, `-d${seconds}s`, '--timeout', '30s', '-s', SCRIPT],
      ...Object.entries(headers).flatMap(([name, value]) => ['-H', `${name}: ${value}`]),
      ...[url, '--', bodies],
    ]);
    const timing = JSON.parse(output.trim().split('\n').at(-1));
    const failures = timing.broken + (mayBeRefused ? 0 : timing.refused);
    assert.equal(failures, 0, `${url} failed ${failures} of ${timing.count} requests.`);
    return timing;
  } finally {
    await rm(folder, { recursive: true });
  }
}
