import { Inject, Injectable } from '@nestjs/common';
import { type ErrorCode, isJsonObject, type JsonObject, LIMITS, SaysoError } from '#api';
import { type Log, Writer } from '#engine';
import type { Settings } from '#settings';
import { type ScimMember, type ScimRecord, SqlStore } from '#store';
import { LOG, SETTINGS_TOKEN } from '../../transport/common/tokens.js';
import { Intake } from '../common/intake.js';
import { baseOf, type Call } from './binding.js';
import { recordOf } from './directory-write.js';
import { directoryOf, DirectoryWriter } from './directory-writer.js';
import { type Edit, patchOf, replacementOf } from './edits.js';
import { membersOf } from './members.js';
import { searchOf, selectionOf } from './query.js';
import { type Removals, removalsAmong } from './removals.js';
import { listOf, locationOf, represent, type View } from './representation.js';
import { type ResourceType, USER } from './resource-types.js';
import { asList, fieldOf } from './values.js';

/** Of the request, as opposed to the store. */
const FAULTS: readonly ErrorCode[] = ['invalid_request', 'too_large', 'forbidden'];

/** Reads and writes the directory that the caller's key belongs to. */
@Injectable()
export class Directories {
  constructor(
    private readonly store: SqlStore,
    private readonly writer: Writer,
    private readonly intake: Intake,
    @Inject(SETTINGS_TOKEN) private readonly settings: Settings,
    @Inject(LOG) private readonly log: Log,
  ) {}

  get(type: ResourceType, call: Call, id: string): Promise<JsonObject> {
    const view = this.viewOf(type, call);
    return this.store.readScim(directoryOf(call.caller), async (records) => {
      const record = await recordOf(records, type, id);
      return represent(record, () => membersOf(records, record), view);
    });
  }

  list(type: ResourceType, call: Call): Promise<JsonObject> {
    const view = this.viewOf(type, call);
    const { conditions, ...page } = searchOf(type, call.parameters);
    return this.store.readScim(directoryOf(call.caller), async (records) => {
      const resources: JsonObject[] = [];
      let members = 0;
      for (const record of await records.find(type.kind, conditions, page)) {
        const resource = await represent(record, () => membersOf(records, record), view);
        resources.push(resource);
        members += asList(resource.members).length;
        if (members >= LIMITS.scimMembers) break;
      }
      return listOf(resources, await records.count(type.kind, conditions), page.offset);
    });
  }

  async create(
    type: ResourceType,
    call: Call,
    body: unknown,
  ): Promise<{ resource: JsonObject; location: string }> {
    const [view, edit] = [this.viewOf(type, call), replacementOf(type, body)];
    const record = await this.writerOf(type, call).write(edit.attributes().active !== false, (write) =>
      write.create(edit),
    );
    return { resource: await this.answer(call, record, view), location: locationOf(view.base, record) };
  }

  replace(type: ResourceType, call: Call, id: string, body: unknown): Promise<JsonObject> {
    // In a replacement, null says no more than silence does.
    const stated = Object.entries(isJsonObject(body) ? body : {}).filter(([, value]) => value !== null);
    const removals = (): Removals | undefined =>
      removalsAmong(type, { op: 'replace', value: Object.fromEntries(stated) });
    return this.orTakeAway(type, call, id, removals, async () => {
      const [edit, view] = [replacementOf(type, body), this.viewOf(type, call)];
      return this.answer(call, await this.update(type, call, id, edit, removals), view);
    });
  }

  /** Without an answer to build, it takes no longer for a large group than for a small one. */
  patch(
    type: ResourceType,
    call: Call,
    id: string,
    body: unknown,
    isAnswered = true,
  ): Promise<JsonObject | undefined> {
    const removals = (): Removals | undefined =>
      removalsAmong(type, isJsonObject(body) && fieldOf(body, 'Operations'));
    return this.orTakeAway(type, call, id, removals, async () => {
      // An unknown attribute is refused as it may be a misspelt `active`, which beside a deactivation does no harm.
      const edit = patchOf(type, body, type === USER && removals() !== undefined);
      const view = isAnswered ? this.viewOf(type, call) : undefined;
      const record = await this.update(type, call, id, edit, removals);
      return view && this.answer(call, record, view);
    });
  }

  delete(type: ResourceType, call: Call, id: string): Promise<void> {
    return this.writerOf(type, call).delete(id);
  }

  private update(
    type: ResourceType,
    call: Call,
    id: string,
    edit: Edit,
    removals: () => Removals | undefined,
  ): Promise<ScimRecord> {
    const { exclusive, leaving } = edit.members;
    const onlyGives = type === USER ? removals() === undefined : !exclusive && leaving.size === 0;
    return this.writerOf(type, call).write(onlyGives, (write) => write.update(id, edit));
  }

  /** A group's members are read after the commit, so that no other write waits for that. */
  private answer({ caller }: Call, record: ScimRecord, view: View): Promise<JsonObject> {
    const members = (): Promise<ScimMember[]> =>
      this.store.readScim(directoryOf(caller), (records) => membersOf(records, record));
    return represent(record, members, view);
  }

  /** If `work` is refused, what the request takes away is applied all the same, and the refusal says so. */
  private async orTakeAway<Answer>(
    type: ResourceType,
    call: Call,
    id: string,
    removalsIn: () => Removals | undefined,
    work: () => Promise<Answer>,
  ): Promise<Answer> {
    try {
      return await work();
    } catch (error) {
      const removals = error instanceof SaysoError && FAULTS.includes(error.code) ? removalsIn() : undefined;
      if (!removals) throw error;
      await this.writerOf(type, call).write(false, (write) => write.takeAway(id, removals));
      (error as SaysoError).message += '; only what the request takes away was applied';
      throw error;
    }
  }

  private writerOf(type: ResourceType, { caller }: Call): DirectoryWriter {
    const { store, writer, intake, settings, log } = this;
    return new DirectoryWriter({ store, writer, intake, settings, log }, type, caller);
  }

  private viewOf(type: ResourceType, call: Call): View {
    return { type, base: baseOf(call, this.settings), selection: selectionOf(type, call.parameters) };
  }
}
