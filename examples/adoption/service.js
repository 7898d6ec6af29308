/** A service that has a role table and a check of its own, at each stage of adopting Sayso. */
import { forExpress, Guard, installInExpress } from '@sayso/client/guard';
import express from 'express';

/** The old table. Each change is also sent to Sayso, once there is one. */
export class RoleTable {
  #rows = new Map();
  /** @type {import('@sayso/client').Sayso | undefined} */
  sayso;

  roleOf(user, workspace) {
    return this.#rows.get(JSON.stringify([user, workspace]));
  }

  async set(user, workspace, role) {
    this.#rows.set(JSON.stringify([user, workspace]), role);
    await this.sayso?.send({ type: 'role.changed', data: { principal: user, role, resource: workspace } });
  }

  /** As CSV, for `sayso import`. These ids need no quoting. */
  dump() {
    const rows = [...this.#rows].map(([key, role]) => [...JSON.parse(key), role].join());
    return ['user,resource,role', ...rows].join('\n');
  }
}

/**
 * @param {'own check' | 'observing' | 'enforcing'} stage
 * @param {{ table: RoleTable, userOf: (request: object) => string | undefined, guard: object }} parts
 *   `userOf` reads the service's own session, and `guard` has the rest of the guard's options.
 */
export function serviceAt(stage, { table, userOf, guard: options }) {
  function ownCheck(request, response, next) {
    if (['admin', 'owner'].includes(table.roleOf(userOf(request), request.params.id))) next();
    else response.sendStatus(403);
  }

  function authenticate(request) {
    const principal = userOf(request);
    return principal === undefined ? undefined : { principal };
  }
  const guard = new Guard({ ...options, authenticate, observeOnly: stage === 'observing' });
  const saysoCheck = forExpress(guard, ({ params }) => ({ verb: 'members:invite', resource: params.id }));

  const checks = { 'own check': [ownCheck], observing: [saysoCheck, ownCheck], enforcing: [saysoCheck] }[
    stage
  ];
  const app = stage === 'own check' ? express() : installInExpress(guard, express());
  app.post('/workspaces/:id/members', ...checks, (_request, response) => response.sendStatus(201));
  return { app, guard };
}
