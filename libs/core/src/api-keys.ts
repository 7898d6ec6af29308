import type { EventType, Scope } from '#api';

export interface ApiKey {
  readonly id: string;
  readonly name: string;
  readonly scopes: readonly Scope[];
  /** If present, the only events that the key may send. */
  readonly eventTypes?: readonly EventType[];
  /** If present, it goes before each id that the key's directory names. */
  readonly idPrefix?: string;
  readonly createdAt: string;
  /** Of the secret, which is kept nowhere. */
  readonly hash: string;
}

/** The keys in force, by hash. */
export type Keyring = ReadonlyMap<string, ApiKey>;

export function hasScope({ scopes }: Pick<ApiKey, 'scopes'>, scope: Scope): boolean {
  return scopes.includes(scope) || scopes.includes('admin');
}
