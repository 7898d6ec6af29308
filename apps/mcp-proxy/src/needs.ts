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
  /** Gives the need if its id can be taken as it is spelt. */
  asSpelt: (need: Requirement) => Promise<Requirement | undefined>,
): Promise<Requirement[]> {
  const needs: Requirement[] = [];
  const stray = Object.keys(args).find((name) => !accountsFor(rules, name));
  if (stray !== undefined) throw refusal(quote(stray), 'is not an argument that this proxy passes on');
  for (const { verb, argument, prefix = '', exact, path, resource } of rules) {
    if (resource !== undefined) needs.push({ verb, resource });
    for (const id of argument === undefined ? [] : valuesOf(argument, args)) {
      const given = { verb, resource: prefix + id };
      const need = exact ? given : await asSpelt(given);
      if (!need) throw refusal(quote(given.resource), 'is not registered in Sayso with that spelling');
      needs.push(need);
    }
    if (path === undefined) continue;
    for (const value of valuesOf(path, args)) needs.push({ verb, ...(await placeOf(path, value, folders)) });
  }
  return needs;
}

/** Any other argument might name a resource. Rules that read none stand for all that a call can reach. */
export function accountsFor(rules: readonly Rule[], name: string): boolean {
  return (
    rules.every(({ resource }) => resource !== undefined) ||
    rules.some(({ argument, path, unchecked }) => [argument, path, ...unchecked].includes(name))
  );
}

export function needOfUri(uri: string, { resources }: Config): Requirement | undefined {
  const isPlain = idSchema.safeParse(uri).success && !mayClimb(uri);
  return Object.entries(resources).find(([key]) => {
    const start = startOfUris(key);
    return start === undefined ? uri === key : isPlain && uri.startsWith(start);
  })?.[1];
}

function valuesOf(name: string, args: JsonObject): string[] {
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

const refusal = (name: string, fault: string): SaysoError =>
  new SaysoError('invalid_request', `${name}: ${fault}`);
