export interface ExchangeRequest {
  /** The user's access token. */
  readonly subjectToken: string;
  readonly audience: string;
  readonly scopes: readonly string[];
}

export interface IssuedToken {
  readonly accessToken: string;
  /** Those granted, which may be fewer than were asked for. */
  readonly scopes: readonly string[];
  readonly expiresAt?: Date;
}

export interface UserTokens {
  readonly accessToken: string;
  /** By default the `exp` of the access token, if that is a JWT. */
  readonly expiresAt?: Date;
  readonly refreshToken?: string;
}

/**
 * The user's identity provider. Each method gives `'refused'` for the provider's no, and rejects with a
 * `SignInRequiredError` if it wants the user back, or a `SaysoError` if it gave no answer or is not set up.
 */
export interface Provider {
  /** How many seconds before it issues a token it sets that token's `iat`. */
  readonly backdatesSeconds?: number;
  /**
   * `'stale'` if it no longer takes the user's token, whatever is asked for. `'invalid'` if it does not say whether
   * that token or the request is at fault.
   */
  exchange(request: ExchangeRequest): Promise<IssuedToken | 'refused' | 'stale' | 'invalid'>;
  /** A token of the client's own, for a worker that resumes a run. */
  ownToken?(request: Omit<ExchangeRequest, 'subjectToken'>): Promise<IssuedToken | 'refused'>;
  refresh(refreshToken: string): Promise<UserTokens | 'refused'>;
}
