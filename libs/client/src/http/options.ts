import { RefusedError } from '../errors.js';

export const DEFAULT_URL = 'http://127.0.0.1:7710';

// No message here repeats the value, which may be or hold a secret.

/** An option that is dropped in silence, such as `waitForFeed`, would pass for one that holds. */
export function refuseStrayOptions(options: unknown, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null || options instanceof URL) {
    throw new RefusedError(
      'invalid_option',
      `options: must be an object, such as { ${known.slice(0, 2).join(', ')} }`,
    );
  }
  const stray = Object.keys(options).find((name) => !known.includes(name));
  if (stray === undefined) return;
  throw new RefusedError('invalid_option', `${stray}: is not one of the options, ${known.join(', ')}`);
}

/** For a record that may also hold the application's own fields: the first that is nearly, but not quite, a known one. */
export function misspeltIn(
  record: object,
  known: readonly string[],
): [given: string, meant: string] | undefined {
  for (const given of Object.keys(record).filter((name) => !known.includes(name))) {
    const meant = known.find((name) => isNear(folded(given), folded(name)));
    if (meant !== undefined) return [given, meant];
  }
  return undefined;
}

const folded = (name: string): string => name.toLowerCase().replaceAll('_', '');

/** They differ in one place, by at most two letters. */
function isNear(left: string, right: string): boolean {
  const shorter = Math.min(left.length, right.length);
  let [head, tail] = [0, 0];
  while (head < shorter && left[head] === right[head]) head++;
  while (head + tail < shorter && left.at(-1 - tail) === right.at(-1 - tail)) tail++;
  return Math.max(left.length, right.length) - head - tail <= 2;
}

export function webUrlOf(option: string, text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new RefusedError('invalid_option', `${option}: must be an http or https URL`);
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new RefusedError('invalid_option', `${option}: cannot have credentials, a query or a fragment`);
  }
  return url;
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** For an identity provider. Whoever can read or change that traffic can act as any user. */
export function secureUrlOf(
  option: string,
  text: string,
  { allowInsecureHttp }: { allowInsecureHttp?: boolean },
): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === 'https:') return url;
  if (url?.protocol === 'http:' && (allowInsecureHttp || LOOPBACK.test(url.hostname))) return url;
  throw new RefusedError('invalid_option', `${option}: must be an https URL, or http with allowInsecureHttp`);
}

/** Without a trailing slash. */
export function baseUrlOf(given: string | undefined): string {
  const url = webUrlOf('url', given ?? (process.env.SAYSO_URL || DEFAULT_URL));
  return url.origin + url.pathname.replace(/\/$/, '');
}

export function keyOf(given: string | undefined): string {
  const key = (given ?? process.env.SAYSO_KEY)?.trim();
  if (!key) throw new RefusedError('invalid_option', 'key: is required; pass it, or set SAYSO_KEY');
  if (/^[\x21-\x7e]+$/.test(key)) return key;
  throw new RefusedError('invalid_option', 'key: must be printable ASCII without spaces');
}

/** An id as one segment of a path. */
export function segment(id: string): string {
  // A URL resolves these even when escaped, and would name another route.
  if (['', '.', '..'].includes(id)) throw new Error(`"${id}" is not an id or a topic`);
  return encodeURIComponent(id);
}
