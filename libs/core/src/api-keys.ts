import type { KeyItem, Scope } from '#api';

export interface ApiKey extends KeyItem {
  /** Of the secret, which is kept nowhere. */
  readonly hash: string;
}

/** The keys in force, by hash. */
export type Keyring = ReadonlyMap<string, ApiKey>;

export function hasScope({ scopes }: Pick<ApiKey, 'scopes'>, scope: Scope): boolean {
  return scopes.includes(scope) || scopes.includes('admin');
}
