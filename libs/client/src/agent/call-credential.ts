import {
  chainHeadersOf,
  EXCLUDE_EVERYONE_HEADER,
  ORIGINATOR_HEADER,
  RESERVATION_HEADER,
  SIGNED_IN_HEADER,
} from '../chain-headers.js';
import { RefusedError } from '../errors.js';
import type { Delegation } from '../wire.js';
import type { Credential } from './credential.js';
import type { IssuedToken } from './provider.js';
import type { SignIn } from './sign-in.js';
import type { Task } from './task.js';
import type { Tokens } from './tokens.js';
import type { Audience } from './tool.js';

export interface Terms {
  readonly signIn: SignIn;
  /** Its scopes are the tool's required and optional ones, as far as the run has them. */
  readonly delegation: Delegation;
  /** The started run that each token is bound to, if there is one. */
  readonly task: Task | undefined;
  readonly audience: Audience;
  readonly required: readonly string[];
  readonly signal: AbortSignal;
  /** Gives the error for a required verb that the provider did not grant. */
  readonly withheld: (verb: string) => Error;
  /** The name of the units that the call has taken of its budgets, if it has any. */
  readonly reservation: string | undefined;
  readonly inquire: Credential['inquire'];
}

/** The token of one call, which is renewed if the call outlives it, and is of no use afterwards. */
export class CallCredential implements Credential {
  readonly audience: URL;
  readonly signal: AbortSignal;
  readonly inquire: Credential['inquire'];
  readonly #tokens: Tokens;
  readonly #terms: Terms;
  readonly #used = new Set<string>();
  #closed = false;

  constructor(tokens: Tokens, terms: Terms) {
    this.audience = new URL(terms.audience.url);
    this.signal = terms.signal;
    this.inquire = terms.inquire;
    this.#tokens = tokens;
    this.#terms = terms;
  }

  /** Every token that the call may have seen. */
  secrets(): string[] {
    return [...this.#used];
  }

  async token(): Promise<IssuedToken> {
    const { signIn, delegation, task, audience, required, signal, withheld } = this.#terms;
    if (this.#closed)
      throw new RefusedError('invalid_request', 'the tool call is over, and its credential with it');
    const optional = delegation.scopes.filter((scope) => !required.includes(scope));
    const issued = await this.#tokens.get(
      signIn,
      { audience: audience.name, required, optional, task },
      signal,
    );
    const lacking = required.find((verb) => !issued?.scopes.includes(verb));
    if (!issued || lacking !== undefined) throw withheld(lacking ?? '');
    this.#used.add(issued.accessToken);
    return issued;
  }

  async headers(): Promise<Record<string, string>> {
    const { delegation, signIn, reservation } = this.#terms;
    const { accessToken } = await this.token();
    return {
      authorization: `Bearer ${accessToken}`,
      ...chainHeadersOf(delegation),
      ...(reservation !== undefined && { [RESERVATION_HEADER]: reservation }),
      ...(signIn.excludeEveryone && { [EXCLUDE_EVERYONE_HEADER]: 'true' }),
      ...(signIn.isResumed &&
        signIn.issuedAt && {
          [ORIGINATOR_HEADER]: encodeURIComponent(signIn.principal),
          [SIGNED_IN_HEADER]: signIn.issuedAt.toISOString(),
        }),
    };
  }

  refused(): void {
    this.#tokens.drop(this.#terms.signIn.principal);
  }

  close(): void {
    this.#closed = true;
  }
}
