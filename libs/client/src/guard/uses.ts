import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../json.js';
import type { VerifiedCaller } from './caller.js';
import type { IncomingRequest } from './headers.js';

/** What one request has done to its budgets. */
export interface Use {
  /** Made here, since an agent that could choose the key would send the same one for ever. */
  readonly spend: string;
  /** What the agent says that its harness has taken for this request. Sayso tells whether that is so. */
  reservation?: string;
  /** The digest of the request's bearer token. */
  token?: string;
  request?: IncomingRequest;
  /** The request as its first check found it. A handler that changes the body must not need a second approval. */
  shown?: JsonObject;
  /** The verbs of the searches that have been allowed. */
  readonly searches: Set<string>;
  /** Whether anything has been allowed, so that the handler may have acted. */
  hasBegun: boolean;
}

/** Each authentication makes a new caller, so a caller stands for its request. */
const uses = new WeakMap<VerifiedCaller, Use>();

export function useOf(caller: VerifiedCaller): Use {
  const use = uses.get(caller) ?? { spend: randomUUID(), searches: new Set<string>(), hasBegun: false };
  uses.set(caller, use);
  return use;
}
