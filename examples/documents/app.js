import { fileURLToPath } from 'node:url';
import { RefusedError, UnavailableError } from '@sayso/client';
import { expressErrorHandler, Guard, installInExpress, publicRoute } from '@sayso/client/guard';
import express from 'express';
import { z } from 'zod';
import { Refusal } from './input.js';
import { assistantRoutes } from './routes/assistant.js';
import { documentRoutes } from './routes/documents.js';
import { folderRoutes } from './routes/folders.js';
import { roleRoutes } from './routes/roles.js';
import { sharingRoutes } from './routes/sharing.js';
import { createSessions } from './sessions.js';

const POLICY = "default-src 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'";

/** The product. A person comes with a cookie and the assistant with a token, and one guard judges both. */
export function createApp({ identity, ...services }) {
  const sessions = createSessions(identity);
  const guard = new Guard({
    sayso: services.sayso,
    issuer: identity.issuer,
    audience: 'documents',
    requireRun: true,
    authenticate(_request, header) {
      const session = sessions.find(header('cookie'));
      return session && { principal: session.principal };
    },
  });
  const routes = [documentRoutes, folderRoutes, sharingRoutes, roleRoutes, assistantRoutes];
  const page = express.static(fileURLToPath(new URL('public', import.meta.url)), {
    setHeaders: (response) => response.set('Content-Security-Policy', POLICY),
  });

  return installInExpress(guard, express())
    .use('/api', express.json(), sessions.routes)
    .use('/api', ...routes.map((routesOf) => routesOf({ ...services, guard, sessions })))
    .use(publicRoute, page)
    .use(expressErrorHandler, answerError);
}

function answerError(error, _request, response, next) {
  if (response.headersSent) return next(error);
  const [status, detail] = problemOf(error);
  if (status >= 500) console.error(error.message);
  response.status(status).json({ detail });
}

function problemOf(error) {
  if (error instanceof z.ZodError) return [400, z.prettifyError(error)];
  if (error instanceof Refusal || error.expose) return [error.status, error.message];
  if (error instanceof URIError) return [400, 'The address is malformed.'];
  if (error instanceof UnavailableError) return [503, 'Access cannot be confirmed at the moment.'];
  if (error instanceof RefusedError) {
    if (error.code === 'precondition_failed') return [409, 'A tenant must keep one admin.'];
    if (error.code === 'forbidden') return [403, error.message];
    if (error.status === 400 || error.status === 422) return [400, error.message];
  }
  return [500, 'Something went wrong.'];
}
