/** Hands a question to the assistant, which comes back through the guard with a token of its own. */
import { forExpress, NO_RESOURCE } from '@sayso/client/guard';
import { Router } from 'express';
import { Refusal, text } from '../input.js';

export function assistantRoutes({ guard, sessions, ask }) {
  const maySearch = forExpress(guard, { verb: 'documents:read', resource: NO_RESOURCE });

  return Router().post(
    '/tenants/:tenant/assistant',
    maySearch,
    async ({ params, body, headers }, response) => {
      const session = sessions.find(headers.cookie);
      if (!session) throw new Refusal(403, 'Only a person can ask the assistant.');
      const { principal, accessToken } = session;
      const [tenant, question] = [text.parse(params.tenant), text.parse(body?.question)];
      response.json(await ask({ principal, accessToken, tenant, question }));
    },
  );
}
