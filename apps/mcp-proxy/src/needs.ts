/**
 * What a call needs, from its arguments.
 *
 * Invariant: the arguments go on unchanged, so any that a server could read as another resource is refused.
 */
import { idSchema, type JsonObject, quote, SaysoError } from '#api';
import type { Requirement } from '#client';
import { type Config, type Rule, startOfUris } from './config.js';
import { pathWithin } from './paths.js';

const MOST_IN_A_LIST = 100;

/** `.` and `..`, also as servers find them once they have trimmed spaces, quotes or `;parameters`. */
const DOT_SEGMENT = /(^|\/)[\s"']*\.[.\s"']*($|[/;?#])/;
const HIDDEN_SEPARATOR = /\\|%(2e|2f|5c|25)/i;

export async function needsOf(
  rules: readonly Rule[],
  args: JsonObject,
  { folders }: Config,
): Promise<Requirement[]> {
  const needs: Requirement[] = [];
  for (const { verb, argument, prefix = '', path, resource } of rules) {
    if (resource !== undefined) needs.push({ verb, resource });
    if (argument !== undefined)
      needs.push(...valuesOf(argument, args).map((id) => ({ verb, resource: prefix + id })));
    if (path === undefined) continue;
    for (const value of valuesOf(path, args)) needs.push({ verb, ...(await placeOf(path, value, folders)) });
  }
  return needs;
}

export function needOfUri(uri: string, { resources }: Config): Requirement | undefined {
  const isPlain = idSchema.safeParse(uri).success && !mayClimb(uri);
  return Object.entries(resources).find(([key]) => {
    const start = startOfUris(key);
    return start === undefined ? uri === key : isPlain && uri.startsWith(start);
  })?.[1];
}

function valuesOf(name: string, args: JsonObject): string[] {
  // Some decoders, such as Go's, match a name whatever its case, and take the last.
  const twin = Object.keys(args).find((other) => other !== name && folded(other) === folded(name));
  if (twin !== undefined) throw refusal(name, `is also given as ${quote(twin)}`);

  const given: unknown[] = [Object.hasOwn(args, name) ? args[name] : []].flat();
  if (given.length === 0) throw refusal(name, 'is required');
  if (given.length > MOST_IN_A_LIST) throw refusal(name, `must hold at most ${MOST_IN_A_LIST} items`);
  return given.map((item) => {
    const { data, error } = idSchema.safeParse(Number.isSafeInteger(item) ? String(item) : item);
    if (error) throw refusal(name, 'must be 1 to 512 bytes of text without control characters');
    if (mayClimb(data)) throw refusal(name, 'must have no "." or ".." part, backslash or encoded separator');
    if (data !== data.trim()) throw refusal(name, 'must have no space at either end');
    return data;
  });
}

async function placeOf(
  name: string,
  path: string,
  folders: Config['folders'],
): Promise<Omit<Requirement, 'verb'>> {
  const folder = Object.keys(folders).find((each) => `${path}/`.startsWith(`${each}/`));
  if (folder === undefined)
    throw refusal(name, 'must be an absolute path in a folder that this proxy serves');
  const resource = await pathWithin(folder, path);
  if (resource === undefined) throw refusal(name, 'must not lead out of its folder through a symbolic link');
  return { resource, parent: folders[folder] };
}

function mayClimb(text: string): boolean {
  const plain = text.normalize('NFKC');
  return DOT_SEGMENT.test(plain) || HIDDEN_SEPARATOR.test(plain);
}

const folded = (name: string): string => name.normalize('NFKC').toLowerCase().replaceAll(/[-_]/g, '');

const refusal = (name: string, fault: string): SaysoError =>
  new SaysoError('invalid_request', `${name}: ${fault}`);
