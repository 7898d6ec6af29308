/** Which principal or group a record stands for. A rename does not change that, so it loses no grants. */
import { randomUUID } from 'node:crypto';
import { ALL, type EventBody, idSchema, type JsonObject, LIMITS, quote } from '#api';
import { type Draft, type Policy, successionOf } from '#core';
import type { ScimReader, ScimRecord } from '#store';
import { idOfPushedGroup } from '../common/directory-groups.js';
import { ScimError } from './errors.js';
import { EXTERNAL_ID, type ResourceType, SAYSO_ID, USER } from './resource-types.js';
import { termOf } from './terms.js';

/** How a directory's records get their Sayso ids. */
export interface Naming {
  readonly prefix: string;
  /** The attribute to go by, if the record has it. */
  readonly preferred: string;
}

export interface Identity {
  readonly saysoId: string;
  /** The Sayso id that it would have had, if that was not free. */
  readonly denied?: string;
  /** Whether it is a former user who has come back. */
  readonly returning?: boolean;
}

const FIRST = { offset: 0, limit: 1 };

export class Identities {
  constructor(
    private readonly records: ScimReader,
    private readonly draft: Draft,
    private readonly policy: Policy,
    private readonly type: ResourceType,
    private readonly naming: Naming,
  ) {}

  /** For the record that has, or will have, this SCIM id. */
  async of(id: string, attributes: JsonObject): Promise<Identity> {
    const { records, type, naming } = this;
    const wanted = this.wantedBy(attributes);
    const newcomer = { saysoId: naming.prefix + id, denied: wanted };
    const holder = await this.holderOf(wanted);
    if (type !== USER) {
      // Deleting a group ends its grants, so its id is free again.
      if (holder || wanted === ALL) return newcomer;
      const saysoId = await idOfPushedGroup(
        this.draft,
        wanted,
        naming.prefix,
        await isPushedElsewhere(records, wanted),
      );
      if (saysoId === wanted) return { saysoId };
      return idSchema.safeParse(saysoId).success &&
        !(await this.holderOf(saysoId)) &&
        !(await isPushedElsewhere(records, saysoId))
        ? { saysoId, denied: wanted }
        : newcomer;
    }
    if (
      holder &&
      attributes.externalId !== undefined &&
      holder.attributes.externalId === attributes.externalId
    ) {
      // It is the same person, and deactivating a second record would suspend an id that no token carries.
      throw new ScimError('uniqueness', `externalId: ${quote(attributes.externalId as string)} is taken`);
    }
    // Tokens, ownership and audit entries outlive a user. A name may pass to someone else; an externalId does not.
    const leaver = await records.leaver(wanted);
    if (holder || (leaver && leaver.externalId !== attributes.externalId)) return newcomer;
    return { saysoId: wanted, returning: leaver !== undefined };
  }

  /** Whether a user's record has come to stand for somebody else than its principal. */
  hasChangedHands(before: ScimRecord, attributes: JsonObject): boolean {
    const [was, is] = [before.attributes.externalId, attributes.externalId];
    if (this.type !== USER || is === undefined) return false;
    if (this.naming.preferred !== EXTERNAL_ID.name)
      return was !== undefined && was !== is && before.attributes.active !== true;
    if (this.wantedBy(attributes) === before.saysoId) return false;
    if (was !== is) return was !== undefined || before.attributes.active !== true;
    // A deactivation has to reach the id that tokens carry, however long ago the two parted.
    const goesByName = before.saysoId === this.naming.prefix + (before.attributes.userName as string);
    return attributes.active !== true && !goesByName;
  }

  /** The id of an `externalId` that came after the user had its principal. Tokens may carry either. */
  async aliasOf({ saysoId, attributes: { externalId } }: ScimRecord): Promise<string | undefined> {
    if (this.naming.preferred !== EXTERNAL_ID.name || externalId === undefined) return undefined;
    const alias = idSchema.safeParse(this.naming.prefix + (externalId as string)).data;
    if (alias === undefined || alias === saysoId || (await this.holderOf(alias))) return undefined;
    const leaver = await this.records.leaver(alias);
    return leaver && leaver.externalId !== externalId ? undefined : alias;
  }

  /** What goes with a user to a new id. The directory says itself whether that is active. */
  succession(from: string, to: string, groups: readonly string[]): Promise<EventBody[]> {
    const { prefix } = this.naming;
    const staysBehind = (hold: string): boolean =>
      hold === `${prefix}scim` || hold.startsWith(`${prefix}okta:`);
    return successionOf(
      this.draft,
      this.policy,
      { from, to, groups: new Set(groups), staysBehind },
      Date.now(),
    );
  }

  /** The inactive user that a directory means when it creates one with this `externalId`. */
  async inactiveWith({ externalId }: JsonObject): Promise<ScimRecord | undefined> {
    if (this.type !== USER || !externalId) return undefined;
    const [user] = await this.records.find(USER.kind, [{ term: termOf(EXTERNAL_ID, externalId) }], FIRST);
    return user?.attributes.active === true ? undefined : user;
  }

  private wantedBy(attributes: JsonObject): string {
    const { prefix, preferred } = this.naming;
    const source = attributes[preferred] === undefined ? this.type.naming.name : preferred;
    const wanted = prefix + (attributes[source] as string);
    if (idSchema.safeParse(wanted).success) return wanted;
    throw new ScimError(
      'invalidValue',
      `${source}: is over ${LIMITS.idBytes} bytes with the key's id prefix`,
    );
  }

  private async holderOf(saysoId: string): Promise<ScimRecord | undefined> {
    return (await this.records.find(this.type.kind, [{ term: termOf(SAYSO_ID, saysoId) }], FIRST))[0];
  }
}

/** One prefix may start with another, or be empty, so two directories can spell the same id. */
export function isPushedElsewhere(records: ScimReader, group: string): Promise<boolean> {
  const prefixes = Array.from({ length: group.length }, (_, length) => group.slice(0, length));
  return records.isInOthers(prefixes, 'Group', termOf(SAYSO_ID, group));
}

/** Version 7. Lists go by id, so a record that is created while a client pages comes last and shifts nothing. */
export function timeOrderedUuid(): string {
  const time = Date.now().toString(16).padStart(12, '0');
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}
