import { RefusedError } from '../errors.js';
import type { VerifiedCaller } from '../guard/caller.js';
import type { AuthInfo } from './auth.js';

/** What the SDK passes last to a callback. Version 2 nests what version 1 has at the top. */
export interface Context {
  authInfo?: Partial<AuthInfo>;
  signal?: AbortSignal;
  http?: { authInfo?: Partial<AuthInfo> };
  mcpReq?: { signal: AbortSignal };
}

export function verifiedIn(context: unknown): { caller: VerifiedCaller; token: string | undefined } {
  const { http, authInfo } = context as Context;
  const { token, extra } = http?.authInfo ?? authInfo ?? {};
  if (!extra?.caller) throw new RefusedError('unauthenticated', 'the request has not passed mcpAuth');
  return { caller: extra.caller, token };
}
