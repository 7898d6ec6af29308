import { Inject, Injectable } from '@nestjs/common';
import { type ApiKey, type Event, type JsonObject, LIMITS, parseEvent, stampOf } from '#core';
import { Store } from '#store';
import { admitTypes } from '../ingest/admission.js';
import { Ingest } from '../ingest/ingest.js';
import { applyRequest } from '../ingest/session.js';
import { Changes } from '../platform/changes.js';
import { giveWay } from '../platform/give-way.js';
import { LOG, type Log } from '../platform/log.js';
import { type Settings, SETTINGS_TOKEN } from '../settings/settings.js';
import { baseOf, type Call } from './binding.js';
import { DirectoryWrite, recordOf } from './directory-write.js';
import type { Edit } from './edits.js';
import { searchOf, selectionOf } from './query.js';
import { listOf, locationOf, represent, type View } from './representation.js';
import { type ResourceType, USER } from './resource-types.js';
import { asList } from './values.js';

const SCIM = 'scim';

const directoryOf = ({ idPrefix }: ApiKey): string => idPrefix ?? '';

/** Reads and writes the directory that the caller's key belongs to. */
@Injectable()
export class Directories {
  constructor(
    private readonly store: Store,
    private readonly changes: Changes,
    private readonly ingest: Ingest,
    @Inject(SETTINGS_TOKEN) private readonly settings: Settings,
    @Inject(LOG) private readonly log: Log,
  ) {}

  get(type: ResourceType, call: Call, id: string): Promise<JsonObject> {
    const view = this.viewOf(type, call);
    return this.store.readScim(directoryOf(call.caller), async (records) =>
      represent(records, await recordOf(records, type, id), view),
    );
  }

  list(type: ResourceType, call: Call): Promise<JsonObject> {
    const view = this.viewOf(type, call);
    const { conditions, ...page } = searchOf(type, call.parameters);
    return this.store.readScim(directoryOf(call.caller), async (records) => {
      const resources: JsonObject[] = [];
      let members = 0;
      for (const record of await records.find(type.kind, conditions, page)) {
        const resource = await represent(records, record, view);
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
    edit: Edit,
  ): Promise<{ resource: JsonObject; location: string }> {
    const view = this.viewOf(type, call);
    const preferred = type === USER ? this.settings.scimPrincipal : this.settings.scimGroup;
    const { record, denied, resource } = await this.write(type, call, async (write) => {
      const created = await write.create(edit, { prefix: directoryOf(call.caller), preferred });
      return { ...created, resource: await represent(write.records, created.record, view) };
    });
    if (denied !== undefined) {
      const { kind, saysoId } = record;
      this.log.warn(
        { kind, wanted: denied, saysoId },
        'a new SCIM record goes by its SCIM id: its own is not free',
      );
    }
    return { resource, location: locationOf(view.base, record) };
  }

  update(type: ResourceType, call: Call, id: string, edit: Edit): Promise<JsonObject> {
    const view = this.viewOf(type, call);
    return this.write(type, call, async (write) =>
      represent(write.records, await write.update(id, edit), view),
    );
  }

  /** Without an answer to build, it takes no longer for a large group than for a small one. */
  async updateSilently(type: ResourceType, call: Call, id: string, edit: Edit): Promise<void> {
    await this.write(type, call, (write) => write.update(id, edit));
  }

  delete(type: ResourceType, call: Call, id: string): Promise<void> {
    return this.write(type, call, (write) => write.delete(id));
  }

  /** The records and the facts that follow from them commit together, or neither does. */
  private async write<Answer>(
    type: ResourceType,
    { caller }: Call,
    work: (write: DirectoryWrite) => Promise<Answer>,
  ): Promise<Answer> {
    const policy = await this.ingest.policy([]);
    const { result } = await this.changes.commit((transaction) =>
      transaction.withScim(directoryOf(caller), async (records) => {
        const write = new DirectoryWrite(records, type, directoryOf(caller) + SCIM);
        const answer = await work(write);
        const events: Event[] = [];
        for (const body of write.events) {
          events.push(parseEvent({ ...body, source: SCIM }, stampOf(Date.now())));
          await giveWay();
        }
        admitTypes(caller, events, false);
        return { answer, results: await applyRequest(transaction, policy, events, false) };
      }),
    );
    this.ingest.report('request', result.results);
    return result.answer;
  }

  private viewOf(type: ResourceType, call: Call): View {
    return { type, base: baseOf(call, this.settings), selection: selectionOf(type, call.parameters) };
  }
}
