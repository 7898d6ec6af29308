import { unescape } from 'node:querystring';
import type { Config } from './config.js';

/** Anything shorter is no key, and to hide it would garble results. */
const SHORTEST_SECRET = 8;

const NAMES_A_SECRET =
  /token|secret|key|pass|pwd|auth|credential|cookie|session|hook|private|(^|[_-])(pat|dsn|sas|pw|pin)($|[_-])/i;
const NAMES_A_SETTING =
  /(^|[_-])(region|zone|location|host|hostname|port|dir|directory|folder|path|root|home|file|env|environment|stage|level|mode|format|locale|lang|language|tz|timezone|version|profile|project|namespace|bucket|database|db|user|username|org|repo|model|name|accept|type)$/i;
/** A stage, or a region such as `us-east-1`. Any other word may be a password. */
const PLAIN_WORDS = /^(production|development|[a-z]{2}(-[a-z]+){1,2}-\d)$/;
/** A path segment this long may be the key itself, as in a webhook's address. */
const LONG_SEGMENT = /[^/]{16}/;

export interface Credentials {
  /** The server's headers, or its command's variables. */
  readonly values: Record<string, string>;
  /** As a server might quote them, the longest first. */
  readonly secrets: string[];
}

export function credentialsOf({ url, headers, env, settings }: Config['server']): Credentials {
  const variables = url ? Object.entries(headers) : env.map((name) => [name, name] as const);
  const given = variables.map(([name, variable]) => ({ name, variable, value: valueOf(variable) }));
  const secrets = given.flatMap(({ name, variable, value }) => secretsIn(value.trim(), [name, variable]));
  return {
    values: { ...settings, ...Object.fromEntries(given.map(({ name, value }) => [name, value])) },
    secrets: secrets
      .filter(({ length }) => length >= SHORTEST_SECRET)
      .sort((left, right) => right.length - left.length),
  };
}

/** A value counts as a secret unless its name or its form shows that it is none. */
function secretsIn(value: string, names: readonly string[]): string[] {
  const isNamedSecret = names.some((name) => NAMES_A_SECRET.test(name));
  if (value.includes('://') && URL.canParse(value)) {
    const { username, password, search, searchParams, pathname } = new URL(value);
    const mayHoldOne =
      isNamedSecret || `${username}${password}${search}` !== '' || LONG_SEGMENT.test(pathname);
    const keys = [...searchParams].flatMap(([name, held]) => (NAMES_A_SECRET.test(name) ? held : []));
    return mayHoldOne ? [value, password || username, unescape(password), ...keys] : [];
  }
  const isSetting =
    !value.includes('=') && (names.some((name) => NAMES_A_SETTING.test(name)) || PLAIN_WORDS.test(value));
  // A server may quote a header without its scheme.
  return isSetting && !isNamedSecret
    ? []
    : [value.replace(/^(bearer|basic|token|ssws|apikey) +/i, ''), /^\S+ (\S{16,})$/.exec(value)?.[1] ?? ''];
}

function valueOf(variable: string): string {
  const value = process.env[variable];
  if (value) return value;
  // What stands there by mistake may be the secret itself.
  const name = /^[A-Z][A-Z\d_]*$/.test(variable) ? variable : 'that it names';
  throw new Error(`server: the environment variable ${name} is not set`);
}
