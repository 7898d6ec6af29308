import type { Attribution } from '../requests.js';
import { LIMITS } from '../vendor/api-values.js';

/** Servers and proxies limit the size of headers, and no change may fail for what is said about it. */
const LONGEST_HEADER = 6000;

export function attributionHeaders({ by, reason }: Attribution): Record<string, string> {
  return { ...(by && { 'sayso-by': encoded(by) }), ...(reason && { 'sayso-reason': encoded(reason) }) };
}

function encoded(text: unknown): string {
  let header = '';
  // One more than the server keeps, so that it marks the cut.
  for (const character of String(text).slice(0, LIMITS.statementLength + 1)) {
    if (header.length >= LONGEST_HEADER) return header + encodeURIComponent('…');
    header += encodeURIComponent(character.replace(/\p{Cs}/u, '\ufffd'));
  }
  return header;
}
