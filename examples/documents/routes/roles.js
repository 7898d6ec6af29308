/** The role editor has only each tenant's confined key, so even a mistake here cannot reach another tenant. */
import { callerOf, forExpress } from '@sayso/client/guard';
import { Router } from 'express';
import { z } from 'zod';
import { Refusal, text } from '../input.js';
import { allOf } from '../pages.js';

const Definition = z.object({ role: text, verbs: z.array(text).min(1).max(100) });

export function roleRoutes({ guard, saysoOfTenant }) {
  const mayEdit = forExpress(guard, ({ params }) => ({ verb: 'roles:manage', resource: params.tenant }));

  function saysoOf(tenant) {
    if (!saysoOfTenant.has(tenant)) throw new Refusal(404, 'That is not a tenant.');
    return saysoOfTenant.get(tenant);
  }

  async function list({ params: { tenant } }, response) {
    const roles = await allOf((cursor) => saysoOf(tenant).listRoles({ resource: tenant, cursor }));
    response.json({
      items: roles.map(({ role, gives, under }) => ({ role, gives, isOwn: under === tenant })),
    });
  }

  async function define(request, response) {
    const { tenant } = request.params;
    const { results } = await saysoOf(tenant).send(
      { type: 'role.defined', data: { ...Definition.parse(request.body), under: tenant } },
      { onBehalfOf: callerOf(request).principal },
    );
    // The name of one of the policy's roles gets a warning, and changes nothing.
    if (results[0].warning) throw new Refusal(409, results[0].warning);
    response.status(204).end();
  }

  return Router()
    .get('/tenants/:tenant/roles', mayEdit, list)
    .post('/tenants/:tenant/roles', mayEdit, define);
}
