import { type EventBody, idSchema, type JsonObject, LIMITS, quote, SaysoError } from '#core';
import type { ScimMember, ScimReader, ScimRecord, ScimWriter } from '#store';
import { type Edit, limitMembers, type MemberChanges } from './edits.js';
import { ScimError } from './errors.js';
import { identify, type Naming } from './identity.js';
import { EXTERNAL_ID, type ResourceType, USER } from './resource-types.js';
import { termOf, termsOf } from './terms.js';
import { invalid } from './values.js';

export async function recordOf(records: ScimReader, { kind }: ResourceType, id: string): Promise<ScimRecord> {
  const record = await records.get(kind, id);
  if (!record) throw new SaysoError('not_found', `there is no ${kind} with the id ${quote(id)}`);
  return record;
}

/** One request's changes to a directory's records, and the events that they amount to. */
export class DirectoryWrite {
  readonly events: EventBody[] = [];

  constructor(
    readonly records: ScimWriter,
    private readonly type: ResourceType,
    /** Of this directory's suspensions, so that no other can lift them. */
    private readonly hold: string,
  ) {}

  async create(edit: Edit, naming: Naming): Promise<{ record: ScimRecord; denied: string | undefined }> {
    const { records, type } = this;
    const attributes = await this.checked(edit.attributes());
    const { id, saysoId, denied, returning = false } = await identify(records, type, attributes, naming);
    const now = Date.now();
    const record = { id, kind: type.kind, saysoId, attributes, createdAt: now, modifiedAt: now };
    await this.save(record, edit.members, returning);
    return { record, denied };
  }

  async update(id: string, edit: Edit): Promise<ScimRecord> {
    const before = await recordOf(this.records, this.type, id);
    const attributes = await this.checked(edit.attributes(before.attributes), id);
    const record = { ...before, attributes, modifiedAt: Date.now() };
    await this.save(record, edit.members, before.attributes.active !== true);
    return record;
  }

  async delete(id: string): Promise<void> {
    const record = await recordOf(this.records, this.type, id);
    const { saysoId, attributes } = record;
    await this.records.delete(record);
    if (this.type !== USER) {
      this.events.push({ type: 'group.deleted', data: { group: saysoId } });
      return;
    }
    await this.records.rememberLeaver(saysoId, (attributes.externalId as string | undefined) ?? null);
    this.events.push(
      { type: 'principal.deleted', data: { principal: saysoId } },
      { type: 'principal.suspended', data: { principal: saysoId, hold: this.hold } },
    );
  }

  private async checked(attributes: JsonObject, id?: string): Promise<JsonObject> {
    const { kind, naming } = this.type;
    const name = attributes[naming.name];
    if (name === undefined) throw invalid(naming, 'be given');
    // An empty externalId would make all who lack one the same person.
    if (attributes.externalId === '') return this.checked({ ...attributes, externalId: undefined }, id);
    for (const attribute of [naming, EXTERNAL_ID]) {
      const problem = idSchema.optional().safeParse(attributes[attribute.name]).error?.issues[0];
      if (problem) throw new ScimError('invalidValue', `${attribute.name}: ${problem.message}`);
    }
    if (Buffer.byteLength(JSON.stringify(attributes)) > LIMITS.scimRecordBytes) {
      throw new SaysoError(
        'too_large',
        `a ${kind} has at most ${LIMITS.scimRecordBytes} bytes of attributes`,
      );
    }
    const [namesake] = await this.records.find(kind, [{ term: termOf(naming, name) }], {
      offset: 0,
      limit: 1,
    });
    if (namesake && namesake.id !== id) {
      throw new ScimError('uniqueness', `${naming.name}: ${quote(name as string)} is taken`);
    }
    return attributes;
  }

  private async save(record: ScimRecord, members: MemberChanges, wasInactive: boolean): Promise<void> {
    await this.records.put(record, termsOf(this.type, record));
    if (this.type !== USER) return this.changeMembers(record, members);
    const data = { principal: record.saysoId, hold: this.hold };
    if (record.attributes.active !== true) this.events.push({ type: 'principal.suspended', data });
    else if (wasInactive) this.events.push({ type: 'principal.reinstated', data });
  }

  private async changeMembers(
    group: ScimRecord,
    { exclusive, joining, leaving }: MemberChanges,
  ): Promise<void> {
    const { records } = this;
    const joiners = await records.existing([...joining]);
    const known = new Set(joiners.map(({ id }) => id));
    const unlisted = exclusive ? (await records.membersOf(group)).filter(({ id }) => !joining.has(id)) : [];
    const removed = unlisted
      .filter(({ id }) => !leaving.has(id))
      .concat(await records.existing([...leaving]));
    // A list that still names a deleted user must not hold up the removals that come with it.
    const stranger = [...joining].find((id) => !known.has(id));
    if (stranger !== undefined && unlisted.length === 0) {
      throw new ScimError('invalidValue', `members: no User or Group has the id ${quote(stranger)}`);
    }
    const added = await records.addMembers(group, joiners);
    limitMembers(removed.length + added.length);
    await records.removeMembers(group, removed);

    const tie = ({ kind, saysoId }: ScimMember): { group: string } => ({
      group: group.saysoId,
      [kind === 'User' ? 'principal' : 'subgroup']: saysoId,
    });
    for (const member of removed) this.events.push({ type: 'member.removed', data: tie(member) });
    for (const member of added) this.events.push({ type: 'member.added', data: tie(member) });
  }
}
