import { expect, it } from '@jest/globals';
import type { startGuardedWorld } from './guarded.js';

export type World = Awaited<ReturnType<typeof startGuardedWorld>>;

export const DOCUMENTS = [
  { resource: 'doc_budget', parent: 'ws_finance' },
  { resource: 'doc_contract', parent: 'ws_legal' },
];

export async function call(url: string, line: string, headers = {}, body: unknown = {}) {
  const [method, path] = line.split(' ');
  const response = await fetch(url + path, {
    method,
    ...(method === 'POST'
      ? { headers: { ...headers, 'content-type': 'application/json' }, body: JSON.stringify(body) }
      : { headers }),
  });
  const text = await response.text();
  const isJson = response.headers.get('content-type')?.includes('json');
  return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
}

/**
 * What every framework must answer. The service has these routes, and lists in `invited` where it has invited:
 * `POST /workspaces/:id/members`, `POST /members` with a `workspace` in its body, `GET /documents`, which
 * filters, and `POST /documents`, which declares that it filters and then requires `documents:write`.
 */
export function itGuardsRoutes(context: () => { world: World; url: string; invited: unknown[] }) {
  const INVITE = 'POST /workspaces/ws_finance/members';

  it('lets an admin invite, after one check, and gives the handler the caller', async () => {
    const { world, url, invited } = context();
    const { body } = await call(url, INVITE, await world.headersFor('u_admin'));
    expect(body).toEqual({ by: 'u_admin' });
    expect(invited).toEqual(['ws_finance']);
    expect(world.asked).toHaveLength(1);
  });

  const SCOPE_CHALLENGE = 'Bearer error="insufficient_scope", scope="members:invite"';

  it.each<[number, string, string | null, (world: World) => object]>([
    [401, 'unauthenticated', 'Bearer', () => ({})],
    [401, 'invalid_token', 'Bearer error="invalid_token"', (w) => w.headersFor('u_admin', '', { exp: 1 })],
    [400, 'invalid_request', 'Bearer error="invalid_request"', () => ({ authorization: 'Bearer a b' })],
    [403, 'insufficient_scope', SCOPE_CHALLENGE, (world) => world.headersFor('u_admin', 'documents:read')],
    [403, 'originator_not_entitled', null, (world) => world.headersFor('u_read')],
  ])('answers %i %s, and does not run the handler', async (status, code, challenge, headersOf) => {
    const { world, url, invited } = context();
    const answer = await call(url, INVITE, await headersOf(world));
    expect(answer).toMatchObject({ status, body: { status, code } });
    expect(answer.headers.get('www-authenticate')).toBe(challenge);
    expect(invited).toEqual([]);
  });

  it('answers 503 without Sayso', async () => {
    const { world, url, invited } = context();
    world.isCutOff = true;
    const answer = await call(url, INVITE, await world.headersFor('u_admin'));
    expect([answer.status, answer.headers.get('retry-after')]).toEqual([503, '1']);
    expect(invited).toEqual([]);
  });

  it.each([null, undefined, ['ws_finance'], { resource: 'ws_finance' }])(
    'refuses a body whose resource is %j',
    async (workspace) => {
      const { world, url, invited } = context();
      const answer = await call(url, 'POST /members', await world.headersFor('u_admin'), { workspace });
      expect(answer).toMatchObject({ status: 400, body: { code: 'invalid_request' } });
      expect(invited).toEqual([]);
    },
  );

  it('admits a route that filters on its scope alone', async () => {
    const { world, url } = context();
    const search = async (sub, scope) => call(url, 'GET /documents', await world.headersFor(sub, scope));
    expect((await search('u_read', 'documents:read')).body).toEqual([DOCUMENTS[0]]);
    expect((await search('u_stranger', 'documents:read')).body).toEqual([]);
    expect((await search('u_read', 'members:invite')).body.code).toBe('insufficient_scope');
  });

  it("answers a handler's own refusal in the same way", async () => {
    const { world, url } = context();
    const answer = await call(url, 'POST /documents', await world.headersFor('u_admin'));
    expect(answer).toMatchObject({ status: 403, body: { code: 'insufficient_scope' } });
    expect(answer.headers.get('www-authenticate')).toContain('scope="documents:write"');
  });

  it('keeps concurrent callers apart', async () => {
    const { world, url } = context();
    const callers = Array.from({ length: 12 }, (_, index) => (index % 2 ? 'u_read' : 'u_admin'));
    const answers = await Promise.all(
      callers.map(async (sub) => call(url, INVITE, await world.headersFor(sub))),
    );
    expect(answers.map(({ body }) => body.by ?? body.status)).toEqual(
      callers.map((sub) => (sub === 'u_admin' ? sub : 403)),
    );
  });
}
