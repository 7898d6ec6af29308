import { type EventBody, idSchema, type JsonObject, LIMITS, quote, SaysoError } from '#api';
import type { ScimMember, ScimReader, ScimRecord, ScimTerm, ScimWriter } from '#store';
import { deleteGroup, deleteUser, suspend } from '../common/directory-events.js';
import { type Edit, type MemberChanges } from './edits.js';
import { ScimError } from './errors.js';
import { type Identities, type Identity, timeOrderedUuid } from './identity.js';
import { fitsOneStep, type Push, TooManyMembers, type Turnover, turnoverOf } from './members.js';
import type { Removals } from './removals.js';
import { EXTERNAL_ID, type ResourceType, USER } from './resource-types.js';
import { termOf, termsOf } from './terms.js';
import { invalid } from './values.js';

export async function recordOf(records: ScimReader, { kind }: ResourceType, id: string): Promise<ScimRecord> {
  const record = await records.get(kind, id);
  if (!record) throw new SaysoError('not_found', `there is no ${kind} with the id ${quote(id)}`);
  return record;
}

export function tiesOf(group: ScimMember, { leavers, joiners }: Turnover): EventBody[] {
  const tieOf = ({ kind, saysoId }: ScimMember): { group: string } => ({
    group: group.saysoId,
    [kind === 'User' ? 'principal' : 'subgroup']: saysoId,
  });
  return [
    ...leavers.map((member): EventBody => ({ type: 'member.removed', data: tieOf(member) })),
    ...joiners.map((member): EventBody => ({ type: 'member.added', data: tieOf(member) })),
  ];
}

/** Each change shows, whatever the nodes' clocks say. */
const modified = (record: ScimRecord): ScimRecord => ({
  ...record,
  modifiedAt: Math.max(Date.now(), record.modifiedAt + 1),
});

/** One request's changes to a directory's records, and the events that they amount to. */
export class DirectoryWrite {
  readonly events: EventBody[] = [];
  /** Set if the record has been given an id. */
  identity: Identity | undefined;

  constructor(
    readonly records: ScimWriter,
    private readonly identities: Identities,
    private readonly type: ResourceType,
    /** Of this directory's suspensions, so that no other can lift them. */
    private readonly hold: string,
    /** Set if later commits will change the members. */
    private readonly leavesMembers: boolean,
  ) {}

  async create(edit: Edit): Promise<ScimRecord> {
    const earlier = await (this.type === USER
      ? this.identities.inactiveWith(edit.attributes())
      : this.unfinished(edit.attributes()));
    if (earlier) return this.update(earlier.id, { ...edit, attributes: () => edit.attributes() }, true);
    const attributes = await this.checked(edit.attributes());
    const [id, now] = [timeOrderedUuid(), Date.now()];
    const { saysoId, returning = false } = (this.identity = await this.identities.of(id, attributes));
    const record = { id, kind: this.type.kind, saysoId, attributes, createdAt: now, modifiedAt: now };
    await this.save(record, edit.members, returning, true);
    return record;
  }

  async update(id: string, edit: Edit, isNew = false): Promise<ScimRecord> {
    const before = await recordOf(this.records, this.type, id);
    const attributes = await this.checked(edit.attributes(before.attributes), id);
    const record = modified({ ...before, attributes });
    const wasInactive = before.attributes.active !== true;
    if (this.identities.hasChangedHands(before, attributes)) {
      const identity = await this.identities.of(id, attributes);
      if (identity.saysoId !== before.saysoId)
        return this.handOver(before, record, (this.identity = identity));
    }
    await this.save(record, edit.members, wasInactive, isNew);
    return record;
  }

  /** Applies only what a request takes away. */
  async takeAway(id: string, { deactivates, members }: Removals): Promise<ScimRecord> {
    const before = await recordOf(this.records, this.type, id);
    if (deactivates)
      await this.save(
        modified({ ...before, attributes: { ...before.attributes, active: false } }),
        undefined,
        false,
      );
    else await this.changeMembers({ group: before, changes: members, mayAdd: false });
    return before;
  }

  /** For a step of a request. */
  async touch(id: string): Promise<ScimRecord> {
    const record = modified(await recordOf(this.records, this.type, id));
    await this.records.put(record);
    return record;
  }

  /** After the last step. */
  async finish(id: string): Promise<ScimRecord> {
    const record = await recordOf(this.records, this.type, id);
    await this.records.put(record, termsOf(this.type, record));
    return record;
  }

  async turnOver(group: ScimRecord, { leavers, joiners }: Turnover): Promise<void> {
    const added = await this.records.addMembers(group, joiners);
    await this.records.removeMembers(group, leavers);
    this.events.push(...tiesOf(group, { leavers, joiners: added }));
  }

  /** `ended` is the record as it was when its event was applied, if that has been. */
  async delete(id: string, ended?: ScimRecord): Promise<void> {
    const record = await recordOf(this.records, this.type, id);
    await this.records.delete(record);
    if (record.modifiedAt === ended?.modifiedAt) return;
    this.events.push(this.type === USER ? deleteUser(record.saysoId) : deleteGroup(record.saysoId));
    if (this.type === USER) await this.dismiss(record);
    await this.dismissAlias(record);
  }

  /** The record's groups go with it, and so does what was taken from it. What else the old principal holds stays its own, suspended. */
  private async handOver(
    before: ScimRecord,
    after: ScimRecord,
    { saysoId, returning = false }: Identity,
  ): Promise<ScimRecord> {
    const record = { ...after, saysoId };
    await this.dismiss(before);
    await this.save(record, undefined, returning);
    const groups = (await this.records.groupsOf(record)).map((group) => group.saysoId);
    for (const group of groups)
      this.events.push({
        type: 'member.removed',
        data: { group, principal: before.saysoId, keepBlocks: true },
      });
    this.events.push(...(await this.identities.succession(before.saysoId, saysoId, groups)));
    return record;
  }

  private async dismiss({ saysoId, attributes }: ScimRecord): Promise<void> {
    await this.records.rememberLeaver(saysoId, (attributes.externalId as string | undefined) ?? null);
    this.events.push(suspend({ principal: saysoId, hold: this.hold }));
  }

  private async dismissAlias(record: ScimRecord): Promise<void> {
    const saysoId = this.type === USER && (await this.identities.aliasOf(record));
    if (saysoId) await this.dismiss({ ...record, saysoId });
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

  private async save(
    record: ScimRecord,
    members: MemberChanges | undefined,
    wasInactive: boolean,
    isNew = false,
  ): Promise<void> {
    const unfinished = isNew && this.leavesMembers ? [this.unfinishedTerm(record.attributes)] : [];
    await this.records.put(record, [...termsOf(this.type, record), ...unfinished]);
    if (this.type !== USER)
      return members && this.changeMembers({ group: record, changes: members, mayAdd: true });
    const { hold } = this;
    if (record.attributes.active !== true) {
      this.events.push(suspend({ principal: record.saysoId, hold }));
      await this.dismissAlias(record);
    } else if (wasInactive) {
      for (const principal of [record.saysoId, (await this.identities.aliasOf(record)) ?? []].flat())
        this.events.push({ type: 'principal.reinstated', data: { principal, hold } });
    }
  }

  private async changeMembers(push: Push): Promise<void> {
    if (this.leavesMembers) return;
    if (!(await fitsOneStep(this.records, push))) throw new TooManyMembers(push);
    await this.turnOver(push.group, await turnoverOf(this.records, push));
  }

  /** The group of an earlier POST with these attributes, if that broke off before it had all its members. */
  private async unfinished(attributes: JsonObject): Promise<ScimRecord | undefined> {
    const term = this.unfinishedTerm(attributes);
    return (await this.records.find(this.type.kind, [{ term }], { offset: 0, limit: 1 }))[0];
  }

  private unfinishedTerm(attributes: JsonObject): ScimTerm {
    return ['unfinished', attributes[this.type.naming.name], attributes.externalId || null];
  }
}
