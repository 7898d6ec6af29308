import type { Config } from './config.js';

/** Anything shorter is no key, and to hide it would garble results. */
const SHORTEST_SECRET = 8;

export interface Credentials {
  /** The server's headers, or its command's variables. */
  readonly values: Record<string, string>;
  /** As a server might quote them: without a scheme such as `Bearer`. */
  readonly secrets: string[];
}

export function credentialsOf({ url, headers, env }: Config['server']): Credentials {
  const variables = url ? Object.entries(headers) : env.map((name) => [name, name] as const);
  const values = Object.fromEntries(variables.map(([name, variable]) => [name, valueOf(variable)]));
  const secrets = Object.values(values).map((value) => value.trim().split(' ').at(-1) ?? value);
  return { values, secrets: secrets.filter(({ length }) => length >= SHORTEST_SECRET) };
}

function valueOf(variable: string): string {
  const value = process.env[variable];
  if (value) return value;
  // What stands there by mistake may be the secret itself.
  const name = /^[A-Z][A-Z\d_]*$/.test(variable) ? variable : 'that it names';
  throw new Error(`server: the environment variable ${name} is not set`);
}
