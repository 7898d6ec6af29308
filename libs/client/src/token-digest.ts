import { fromJson, isObject } from './json.js';
import { sha256 } from './sha256.js';

/** Goes by the first part alone, so that a JWT that was cut short or tampered with is still one. */
export function isJwt(token: string): boolean {
  const [header = ''] = token.split('.', 1);
  return isObject(fromJson(Buffer.from(header, 'base64url').toString()));
}

/** What Sayso knows a token by. A JWT's signature is left out, since its holder can spell that in other ways. */
export function digestOfToken(token: string): string {
  const parts = token.split('.');
  const fixed = parts.length === 3 && isJwt(token) ? parts.slice(0, 2).join('.') : token;
  return sha256(fixed);
}
