import { readFileSync } from 'node:fs';

const OPENAPI_FILE = new URL('../../docs/openapi.json', import.meta.url);

/** The committed document, which a test keeps equal to the served one. */
export const OPENAPI = JSON.parse(readFileSync(OPENAPI_FILE, 'utf8'));

/** Each operation, with its `line`, such as `DELETE /v1/keys/{id}`, and the `scope` that it needs, if any. */
export const OPERATIONS = Object.entries(OPENAPI.paths).flatMap(([path, operations]) =>
  Object.entries(operations).map(([method, operation]) => ({
    ...operation,
    line: `${method.toUpperCase()} ${path}`,
    scope: operation.security.map(({ apiKey }) => apiKey[0]).join(' or ') || undefined,
  })),
);
