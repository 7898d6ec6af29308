import { AsyncLocalStorage } from 'node:async_hooks';
import { RefusedError } from '../errors.js';
import { isObject } from '../json.js';
import type { Decision } from '../wire.js';

/** A guard's `approval_required`. */
export interface Awaited {
  readonly verb: string;
  readonly approval: Decision['approval'];
  readonly repeatable: boolean;
}

/** One call's means of acting for the user. */
export interface Credential {
  readonly audience: URL;
  readonly signal: AbortSignal;
  /** Rejects once the call is over. */
  headers(): Promise<Record<string, string>>;
  /** The audience did not accept it. */
  refused(): void;
  /** For one request. What it gives takes each of the audience's calls for approval, and resolves to send it again. */
  readonly inquire: () => (awaited: Awaited) => Promise<void>;
}

type Target = Parameters<typeof fetch>[0];

const current = new AsyncLocalStorage<Credential | undefined>();

/** All that `work` starts sees this credential, and none from further out. */
export function withCredential<Result>(credential: Credential | undefined, work: () => Result): Result {
  return current.run(credential, work);
}

/**
 * The headers that carry the running call's credential to `url`, for gRPC or an HTTP library of your own.
 * There are none for another origin, or outside a delegated call. Do not let the library follow redirects.
 */
export async function delegatedHeaders(url: string | URL): Promise<Record<string, string>> {
  const credential = current.getStore();
  return credential && new URL(url).origin === credential.audience.origin ? credential.headers() : {};
}

/** The running call's `fetch`, for an API client that is made once and shared by all runs. */
export async function delegatedFetch(target: Target, init?: RequestInit): Promise<Response> {
  const credential = current.getStore();
  if (!credential) return fetch(target, init);

  const request = target instanceof Request ? target : undefined;
  const url = new URL(request?.url ?? target, credential.audience);
  // A stream cannot be sent twice.
  const isRepeatable = !(Symbol.asyncIterator in Object(init?.body ?? request?.body));
  const awaitApproval = credential.inquire();
  for (;;) {
    const headers = new Headers(init?.headers ?? request?.headers);
    for (const [name, value] of Object.entries(await delegatedHeaders(url))) headers.set(name, value);
    // The Fetch standard drops `Authorization` for good at a redirect that leaves the origin.
    const response = await fetchUntil(credential.signal, request ?? url, { ...init, headers });
    if (![401, 403].includes(response.status) || url.origin !== credential.audience.origin) return response;
    const refusal = await awaitedIn(response);
    if (!refusal) {
      credential.refused();
      return response;
    }
    await awaitApproval({ ...refusal, repeatable: isRepeatable && refusal.repeatable });
  }
}

/** After a redirect, the first request may have had its effect. */
async function awaitedIn(response: Response): Promise<Awaited | undefined> {
  if (!response.headers.get('content-type')?.includes('json')) return undefined;
  const problem: unknown = await response
    .clone()
    .json()
    .catch(() => undefined);
  if (!isObject(problem) || problem.code !== 'approval_required' || typeof problem.verb !== 'string')
    return undefined;
  const { id, denied } = isObject(problem.approval) ? problem.approval : ({} as Record<string, unknown>);
  return {
    verb: problem.verb,
    approval: typeof id === 'string' ? { id, ...(denied === true && { denied }) } : undefined,
    repeatable: problem.repeatable === true && !response.redirected,
  };
}

/** A shared queue or emitter can run one call's code in another's context. This then refuses to borrow. */
export function fetchOf(credential: Credential | undefined, signal: AbortSignal): typeof fetch {
  return async (target, init) => {
    if (!credential) return fetchUntil(signal, target, init);
    if (current.getStore() === credential) return delegatedFetch(target, init);
    throw new RefusedError('invalid_request', 'fetch: was used outside the tool call that it was given to');
  };
}

function fetchUntil(signal: AbortSignal, target: Target, init?: RequestInit): Promise<Response> {
  const own = init?.signal ?? (target instanceof Request ? target.signal : undefined);
  return fetch(target, { ...init, signal: own ? AbortSignal.any([signal, own]) : signal });
}
