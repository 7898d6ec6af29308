import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, it } from '@jest/globals';
import { breaksBetween } from '../compatibility/openapi-breaks.js';
import { buf } from '../support/buf.js';
import { CHECKOUT, folderOutsideCheckout, INSTALL_TIMEOUT_MS, run } from './project.js';

const RELEASED = 'test/compatibility/released';

/** Each has its upgrade step in the changelog. A release empties this. */
const DELIBERATE = [/^GET \/v1\/audit: needs another scope$/, /^GET \/readyz .*\.problem: is gone$/];

it(
  "the client's API is as its report has it; `npm run generate` writes that again",
  async () => {
    // In a process of its own, since a compiler is slow to load under Jest.
    const script =
      "import('./test/compatibility/api-report.js').then(async (m) => console.log(await m.apiReport()))";
    expect(await run(CHECKOUT, [process.execPath, '--eval', script])).toBe(
      readFileSync('libs/client/client.api.md', 'utf8').trim(),
    );
  },
  INSTALL_TIMEOUT_MS,
);

it("the client's types are those of libs/api; `npm run generate` writes them again", async () => {
  const script = "import('./libs/client/wire.mjs').then(async (m) => console.log(await m.wireTypes()))";
  expect(await run(CHECKOUT, [process.execPath, '--eval', script])).toBe(
    readFileSync('libs/client/src/wire.ts', 'utf8').trim(),
  );
});

describe('the proto', () => {
  const breaksIn = (folder: string) =>
    buf(['breaking', folder, '--against', `${RELEASED}/proto.binpb`]).then(
      () => '',
      ({ stdout, stderr }) => stdout + stderr,
    );

  it('breaks nothing of the last release', async () => expect(await breaksIn('.')).toBe(''));

  it('would with a renamed field', async () => {
    const folder = await folderOutsideCheckout();
    cpSync('proto', folder, { recursive: true });
    const file = join(folder, 'sayso/v1/sayso.proto');
    writeFileSync(file, readFileSync(file, 'utf8').replace('string principal = 1', 'string user = 1'));
    expect(await breaksIn(folder)).toContain('changed name from "principal"');
  });
});

describe('the OpenAPI document', () => {
  const released = JSON.parse(gunzipSync(readFileSync(`${RELEASED}/openapi.json.gz`)).toString());
  function breaksAfter(change: (schemas, paths) => unknown) {
    const current = JSON.parse(readFileSync('docs/openapi.json', 'utf8'));
    change(current.components.schemas, current.paths);
    return breaksBetween(released, current)
      .filter((each) => !DELIBERATE.some((pattern) => pattern.test(each)))
      .join('\n');
  }

  it('breaks nothing of the last release', () => expect(breaksAfter(() => {})).toBe(''));

  it('would not by an addition', () =>
    expect(
      breaksAfter(({ Check, Page }) => (Check.properties.more = Page.properties.more = { type: 'string' })),
    ).toBe(''));

  it.each<[string, (schemas, paths) => unknown]>([
    ['POST /v1/snapshot: is gone', (_, paths) => delete paths['/v1/snapshot']],
    ['needs another scope', (_, paths) => (paths['/v1/check'].post.security = [])],
    ['query principal: is gone', (_, paths) => paths['/v1/audit'].get.parameters.shift()],
    ['body.parent: is gone', ({ Check }) => delete Check.properties.parent],
    ['body.parent: is now required', ({ Check }) => Check.required.push('parent')],
    ['takes less by maxLength', ({ Id }) => Id.maxLength--],
    ['200.revision: has another type', ({ Revision }) => (Revision.type = 'integer')],
    ['200.items: may now be absent', ({ Page }) => (Page.required = ['revision'])],
  ])('would be told: %s', (message, change) => expect(breaksAfter(change)).toContain(message));
});
