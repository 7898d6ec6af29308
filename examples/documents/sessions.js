import { randomUUID } from 'node:crypto';
import { publicRoute } from '@sayso/client/guard';
import { Router } from 'express';
import { z } from 'zod';
import { PEOPLE } from './world.js';

const SESSION_SECONDS = 8 * 3600;

/** Stands in for your login: anyone may sign in as anyone. The person's token stays on the server. */
export function createSessions(identity) {
  const sessions = new Map();
  const SignIn = z.object({ person: z.enum(PEOPLE.map(({ id }) => id)) });
  const routes = Router()
    .get('/people', publicRoute, (_request, response) => response.json(PEOPLE))
    .post('/session', publicRoute, async ({ body }, response) => {
      const id = randomUUID();
      sessions.set(id, await identity.signIn(SignIn.parse(body).person, { seconds: SESSION_SECONDS }));
      response.cookie('session', id, { httpOnly: true, sameSite: 'strict' }).status(204).end();
    });
  return { routes, find: (cookie = '') => sessions.get(/(?:^|; )session=([^;]+)/.exec(cookie)?.[1]) };
}
