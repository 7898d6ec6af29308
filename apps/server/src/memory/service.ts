/** The client's routes over facts in memory. It is bundled into `@sayso/client/testing`, so it loads no framework. */
import { SaysoError } from '#core';
import { HTTP_STATUSES } from '../platform/statuses.js';
import { MemoryChanges } from './changes.js';
import { MemoryChecks } from './checks.js';
import { MemoryLedger } from './ledger.js';
import { MemoryLists } from './lists.js';

export function createService(now: () => number): (request: Request) => Promise<Response> {
  const changes = new MemoryChanges(now);
  const ledger = new MemoryLedger(changes.store, now);
  const checks = new MemoryChecks(changes, ledger, now);
  const lists = new MemoryLists(changes, ledger, now);
  const routes: Record<string, (input: unknown) => unknown> = {
    'POST /v1/check': (input) => checks.one(input),
    'POST /v1/check/delegation': (input) => checks.delegation(input),
    'POST /v1/check/batch': (input) => checks.batch(input),
    'POST /v1/snapshot': (input) => checks.snapshot(input),
    'POST /v1/explain': (input) => checks.explain(input),
    'GET /v1/audit': (input) => checks.audit(input),
    'POST /v1/list/resources': (input) => lists.resources(input),
    'POST /v1/list/principals': (input) => lists.principals(input),
    'POST /v1/list/verbs': (input) => lists.verbs(input),
    'POST /v1/events': (input) => changes.send(input),
    'PUT /v1/policy': (input) => changes.replacePolicy(input as string),
    'POST /v1/approvals': (input) => ledger.approve(input),
  };

  let lastTurn: Promise<unknown> = Promise.resolve();
  return async (request) => {
    const { pathname, searchParams } = new URL(request.url);
    const line = `${request.method} ${pathname}`;
    try {
      if (line === 'GET /v1/watch') return changes.watch(searchParams.get('since'), request.signal);
      const route = routes[line];
      if (!route) throw new SaysoError('not_found', `the testing kit does not offer ${line}`);
      // Not `request.json()`: under Jest its arrays are of another realm, which conditions do not take for lists.
      const text = await request.text();
      const input: unknown =
        request.method === 'POST'
          ? JSON.parse(text)
          : request.method === 'GET'
            ? Object.fromEntries(searchParams)
            : text;
      // One at a time, so that each answer is of one revision.
      const turn = lastTurn.then(() => route(input));
      lastTurn = turn.catch(() => undefined);
      return Response.json(await turn);
    } catch (error) {
      if (!(error instanceof SaysoError)) throw error;
      return Response.json(
        { code: error.code, detail: error.message, index: error.index },
        { status: HTTP_STATUSES[error.code] },
      );
    }
  };
}
