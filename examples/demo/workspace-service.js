/** The service behind the assistant's tools. Its Sayso key can add anyone to any workspace: it is the deputy. */
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expressErrorHandler, forExpress, installInExpress, NO_RESOURCE } from '@sayso/client/guard';
import express from 'express';
import { createRemoteJWKSet, jwtVerify } from 'jose';
import { EMPLOYEES, FOLDERS } from './world.js';

const EXPORT_PAGES = 300;
const MS_PER_PAGE = 100;

/** Every route asks whether the person behind the token may do this, to the resource that it will touch. */
export async function startWorkspaceService({ sayso, guard }) {
  const app = installInExpress(guard, express());
  const needs = (verb) => forExpress(guard, (request) => ({ verb, resource: request.params.id }));
  const searches = (verb) => forExpress(guard, { verb, resource: NO_RESOURCE });

  app.post('/workspaces/:id/members', needs('members:invite'), express.json(), addMember(sayso));

  app.delete('/workspaces/:id/members/:member', needs('members:remove'), async ({ params }, response) => {
    await sayso.send({ type: 'access.revoked', data: { principal: params.member, resource: params.id } });
    response.json({ removed: params.member });
  });

  app.get('/workspaces/:id/export', needs('documents:read'), async (request, response) => {
    for (let page = 1; page <= EXPORT_PAGES && !response.closed; page++) {
      response.write(`page ${page}\n`);
      await sleep(MS_PER_PAGE);
    }
    response.end();
  });

  app.get('/employees', searches('employees:read'), async ({ caller, query }, response) => {
    const keep = (verb, rows) => guard.filter(caller, verb, rows, (row) => row.id);
    const wanted = String(query.title ?? '').toLowerCase();
    const matches = EMPLOYEES.filter(({ title }) => title.toLowerCase().includes(wanted));
    const rows = await keep('employees:read', matches);
    // Only an agent is held to its scopes.
    const wantsSalaries = caller.delegation?.scopes.includes('salaries:read') ?? true;
    const withSalary = new Set(wantsSalaries ? await keep('salaries:read', rows) : []);
    response.json(rows.map((row) => (withSalary.has(row) ? row : { ...row, salary: undefined })));
  });

  app.get('/employees/:id/salary', needs('salaries:read'), (request, response) => {
    const employee = EMPLOYEES.find(({ id }) => id === request.params.id);
    if (employee) response.json({ salary: employee.salary });
    else response.sendStatus(404);
  });

  app.get('/folders/:id', needs('documents:read'), ({ params }, response) => {
    response.json(FOLDERS.get(params.id) ?? []);
  });

  const outbox = [];
  const mayMail = forExpress(guard, ({ params, body }) => ({
    verb: 'mail:send',
    resource: params.id,
    arguments: body,
  }));
  app.post('/folders/:id/mail', express.json(), mayMail, ({ params, body }, response) => {
    outbox.push({ folder: params.id, to: body?.to });
    response.status(202).json({ sent: true });
  });

  return { ...(await listen(app.use(expressErrorHandler))), outbox };
}

/** DO NOT COPY. The same invitation behind the usual check: a valid token, with the right scope. */
export function startConfusedService({ sayso, issuer }) {
  const keys = createRemoteJWKSet(new URL(`${issuer}/jwks`));

  async function needsScope(request, response, next) {
    const token = request.headers.authorization?.replace(/^Bearer /, '');
    const verified = await jwtVerify(token, keys, { issuer, audience: 'workspaces' }).catch(() => {});
    if (verified?.payload.scope.split(' ').includes('members:invite')) next();
    else response.sendStatus(verified ? 403 : 401);
  }

  return listen(express().post('/workspaces/:id/members', needsScope, express.json(), addMember(sayso)));
}

function addMember(sayso) {
  return async (request, response) => {
    const guest = request.body?.guest;
    if (typeof guest !== 'string') return response.status(400).json({ detail: 'guest: must be a string' });
    const data = { principal: guest, role: 'viewer', resource: request.params.id };
    await sayso.send({ type: 'role.granted', data });
    response.status(201).json({ invited: guest });
  };
}

async function listen(app) {
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
