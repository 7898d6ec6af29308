import { randomBytes } from 'node:crypto';
import { Inject, Injectable } from '@nestjs/common';
import { z } from 'zod';
import {
  type ApiKey,
  EVENT_TYPES,
  type Fact,
  idSchema,
  LIMITS,
  ownClaim,
  quote,
  SaysoError,
  SCOPES,
  SELF,
  textOfAtMost,
  validate,
} from '#core';
import { FactCache } from '#cache';
import { Changes } from '../platform/changes.js';
import { LOG, type Log } from '../platform/log.js';
import { hashOf, newSecret } from './secrets.js';

export const newKeySchema = z
  .strictObject({
    name: idSchema,
    scopes: z.array(z.enum(SCOPES)).min(1).max(SCOPES.length),
    eventTypes: z
      .array(z.enum(EVENT_TYPES))
      .min(1)
      .optional()
      .describe('The only events that the key may send.'),
    idPrefix: textOfAtMost(LIMITS.idPrefixBytes)
      .optional()
      .describe("Goes before each id from the key's SCIM directory or Okta hook."),
    reuseIdPrefix: z
      .boolean()
      .optional()
      .describe(
        'The key takes over the directory of revoked keys with that prefix, and all that its people hold.',
      ),
  })
  .refine(({ scopes, idPrefix }) => !idPrefix || scopes.every((scope) => scope === 'write'), {
    path: ['idPrefix'],
    error: 'is for a key with the scope "write" alone',
  })
  .refine(
    ({ scopes, eventTypes }) => !eventTypes || (scopes.includes('write') && !scopes.includes('admin')),
    {
      path: ['eventTypes'],
      error: 'is for a key with the scope "write" and without "admin"',
    },
  );

export type KeyDescription = Omit<ApiKey, 'hash'>;

const KEYRING = { owner: 'keyring', target: SELF } as const;

function describe({ id, name, scopes, eventTypes, idPrefix, createdAt }: ApiKey): KeyDescription {
  return { id, name, scopes, eventTypes, idPrefix, createdAt };
}

/** Starts the name of the tombstone that a revoked key's prefix leaves. Its ids outlive the key. */
const RETIRED = 'prefix:';

/** With "acme" and "acme2", the first's "2x" would be the second's "x". Keys with equal prefixes share a directory. */
function admitPrefix(prefix: string, keyring: readonly Fact[], mayReuse = false): void {
  const inForce = keyring.flatMap(({ value }) => (value && (JSON.parse(value) as ApiKey).idPrefix) || []);
  const retired = keyring.flatMap(({ qualifier }) =>
    qualifier.startsWith(RETIRED) ? qualifier.slice(RETIRED.length) : [],
  );
  const rival = [...inForce, ...retired].find(
    (other) => other !== prefix && (other.startsWith(prefix) || prefix.startsWith(other)),
  );
  if (rival) {
    throw new SaysoError(
      'invalid_request',
      `idPrefix: its ids could collide with those of ${quote(rival)}, which is or was another key's`,
    );
  }
  if (retired.includes(prefix) && !inForce.includes(prefix) && !mayReuse) {
    throw new SaysoError(
      'invalid_request',
      "idPrefix: was a revoked key's; if this is the same directory, set reuseIdPrefix (--reuse-id-prefix)",
    );
  }
}

@Injectable()
export class Keys {
  constructor(
    private readonly changes: Changes,
    private readonly cache: FactCache,
    @Inject(LOG) private readonly log: Log,
  ) {}

  /** The only time that the secret is shown. */
  async create(by: ApiKey, input: unknown): Promise<KeyDescription & { key: string }> {
    const secret = newSecret();
    const { reuseIdPrefix, ...request } = validate(newKeySchema, input, 'invalid_request');
    const key: ApiKey = {
      id: `key_${randomBytes(8).toString('hex')}`,
      ...request,
      createdAt: new Date().toISOString(),
      hash: hashOf(secret),
    };
    await this.changes.commit(async (transaction) => {
      await transaction.draft.loadSlots([KEYRING]);
      const keyring = transaction.draft.inSlot(KEYRING, 'apiKey');
      const others = keyring.flatMap(({ value }) => value ?? []);
      if (key.idPrefix) admitPrefix(key.idPrefix, keyring, reuseIdPrefix);
      if (others.length >= LIMITS.keys) {
        throw new SaysoError('too_large', `there are ${LIMITS.keys} keys already; revoke one first`);
      }
      transaction.overwrite(ownClaim('keyring', 'apiKey', JSON.stringify(key), key.id));
    });
    this.log.info({ key: describe(key), by: by.id }, 'created a key');
    return { ...describe(key), key: secret };
  }

  async list(): Promise<KeyDescription[]> {
    const { value: keyring } = await this.cache.read((world) => world('keyring'));
    return [...keyring.values()]
      .map(describe)
      .sort((left, right) => left.createdAt.localeCompare(right.createdAt));
  }

  async revoke(by: ApiKey, id: string): Promise<number> {
    const tombstone = ownClaim('keyring', 'apiKey', null, id);
    const { revision } = await this.changes.commit(async (transaction) => {
      await transaction.draft.loadSlots([KEYRING]);
      const json = transaction.draft.get(tombstone)?.value;
      if (!json) {
        // The id is not repeated, in case the secret was given in its place.
        throw new SaysoError('not_found', 'id: no key has it');
      }
      transaction.overwrite(tombstone);
      const { idPrefix } = JSON.parse(json) as ApiKey;
      if (idPrefix) transaction.overwrite(ownClaim('keyring', 'apiKey', null, RETIRED + idPrefix));
    });
    this.log.info({ key: { id }, by: by.id }, 'revoked a key');
    return revision;
  }
}
