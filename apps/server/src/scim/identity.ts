/** Which principal or group a new record stands for. That is settled once, so a rename loses no grants. */
import { randomUUID } from 'node:crypto';
import { ALL, idSchema, type JsonObject, LIMITS, quote } from '#core';
import type { ScimReader } from '#store';
import { ScimError } from './errors.js';
import { type ResourceType, SAYSO_ID, USER } from './resource-types.js';
import { termOf } from './terms.js';

/** How a directory's records get their Sayso ids. */
export interface Naming {
  readonly prefix: string;
  /** The attribute to go by, if the record has it. */
  readonly preferred: string;
}

export interface Identity {
  readonly id: string;
  readonly saysoId: string;
  /** The Sayso id that it would have had, if that was not free. */
  readonly denied?: string;
  /** Whether it is a deleted user who has come back. */
  readonly returning?: boolean;
}

export async function identify(
  records: ScimReader,
  type: ResourceType,
  attributes: JsonObject,
  { prefix, preferred }: Naming,
): Promise<Identity> {
  const id = timeOrderedUuid();
  const source = attributes[preferred] === undefined ? type.naming.name : preferred;
  const wanted = prefix + (attributes[source] as string);
  if (!idSchema.safeParse(wanted).success) {
    throw new ScimError(
      'invalidValue',
      `${source}: is over ${LIMITS.idBytes} bytes with the key's id prefix`,
    );
  }
  const newcomer = { id, saysoId: prefix + id, denied: wanted };
  const [holder] = await records.find(type.kind, [{ term: termOf(SAYSO_ID, wanted) }], {
    offset: 0,
    limit: 1,
  });
  if (
    type === USER &&
    attributes.externalId !== undefined &&
    holder?.attributes.externalId === attributes.externalId
  ) {
    // It is the same person, and deactivating a second record would suspend an id that no token carries.
    throw new ScimError('uniqueness', `externalId: ${quote(attributes.externalId as string)} is taken`);
  }
  if (holder) return newcomer;
  // Deleting a group ends all that it held, so its id is free again.
  if (type !== USER) return wanted === ALL ? newcomer : { id, saysoId: wanted };

  // Tokens, ownership and audit entries outlive a user. A name may pass to someone else; an externalId does not.
  const leaver = await records.leaver(wanted);
  if (leaver && leaver.externalId !== attributes.externalId) return newcomer;
  return { id, saysoId: wanted, returning: leaver !== undefined };
}

/** Version 7. Lists go by id, so a record that is created while a client pages comes last and shifts nothing. */
function timeOrderedUuid(): string {
  const time = Date.now().toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}
