import { CHECK_ROUTES, type CheckRoute } from './check-routes.js';

export interface CheckHead {
  readonly route: CheckRoute;
  readonly authorization: string | undefined;
  /** Where the body starts. */
  readonly end: number;
  readonly contentLength: number;
}

const LONGEST = 8192;
const BLANK_LINE = Buffer.from('\r\n\r\n');
const WELL_FORMED = /^POST (\S+) HTTP\/1\.1(?:\r\n[\w-]+:[ -~]*)+$/;
const HEADER =
  /\r\n(host|content-length|authorization|connection|transfer-encoding|expect|upgrade):([^\r]*)/gi;

/**
 * The head at the start of `bytes`, if that is all there, and is that of a check in the plainest HTTP/1.1.
 *
 * Invariant: this refuses nothing and interprets nothing. On any doubt it gives undefined, and node:http decides.
 */
export function checkHeadIn(bytes: Buffer): CheckHead | undefined {
  const length = bytes.indexOf(BLANK_LINE);
  const text = length > 0 && length <= LONGEST ? bytes.toString('latin1', 0, length) : '';
  const route = CHECK_ROUTES.get(WELL_FORMED.exec(text)?.[1]);
  if (!route) return undefined;
  let authorization: string | undefined;
  let contentLength: number | undefined;
  let hasHost = false;
  HEADER.lastIndex = 0;
  for (let header = HEADER.exec(text); header; header = HEADER.exec(text)) {
    const name = (header[1] as string).toLowerCase();
    const value = (header[2] as string).trim();
    if (name === 'host') hasHost = true;
    else if (name === 'authorization' && authorization === undefined) authorization = value;
    else if (name === 'content-length' && contentLength === undefined && /^\d{1,9}$/.test(value))
      contentLength = Number(value);
    else if (name !== 'connection' || value.toLowerCase() !== 'keep-alive') return undefined;
  }
  if (!hasHost || contentLength === undefined || contentLength > route.limit) return undefined;
  return { route, authorization, end: length + BLANK_LINE.length, contentLength };
}
