import { Inject, Injectable } from '@nestjs/common';
import { type ErrorCode, isJsonObject, type JsonObject, LIMITS, SaysoError, stampOf } from '#api';
import { type ApiKey, authorOf, type Event, parseEvent } from '#core';
import { admitTypes, giveWay, type Log, Writer } from '#engine';
import type { Settings } from '#settings';
import { SqlStore } from '#store';
import { LOG, SETTINGS_TOKEN } from '../../transport/common/tokens.js';
import { Intake } from '../common/intake.js';
import { baseOf, type Call } from './binding.js';
import { DirectoryWrite, recordOf } from './directory-write.js';
import { type Edit, patchOf, replacementOf } from './edits.js';
import { Identities } from './identity.js';
import { searchOf, selectionOf } from './query.js';
import { type Removals, removalsAmong } from './removals.js';
import { listOf, locationOf, represent, type View } from './representation.js';
import { type ResourceType, USER } from './resource-types.js';
import { asList, fieldOf } from './values.js';

const SCIM = 'scim';

/** Of the request, as opposed to the store. */
const FAULTS: readonly ErrorCode[] = ['invalid_request', 'too_large', 'forbidden'];

const directoryOf = ({ idPrefix }: ApiKey): string => idPrefix ?? '';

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

  create(type: ResourceType, call: Call, body: unknown): Promise<{ resource: JsonObject; location: string }> {
    const [view, edit] = [this.viewOf(type, call), replacementOf(type, body)];
    return this.write(type, call, async (write) => {
      const record = await write.create(edit);
      return {
        resource: await represent(write.records, record, view),
        location: locationOf(view.base, record),
      };
    });
  }

  replace(type: ResourceType, call: Call, id: string, body: unknown): Promise<JsonObject> {
    // In a replacement, null says no more than silence does.
    const stated = Object.entries(isJsonObject(body) ? body : {}).filter(([, value]) => value !== null);
    const removals = (): Removals | undefined =>
      removalsAmong(type, { op: 'replace', value: Object.fromEntries(stated) });
    return this.orTakeAway(type, call, id, removals, () =>
      this.update(type, call, id, replacementOf(type, body)),
    );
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
      if (isAnswered) return this.update(type, call, id, edit);
      await this.write(type, call, (write) => write.update(id, edit));
      return undefined;
    });
  }

  delete(type: ResourceType, call: Call, id: string): Promise<void> {
    return this.write(type, call, (write) => write.delete(id));
  }

  private update(type: ResourceType, call: Call, id: string, edit: Edit): Promise<JsonObject> {
    const view = this.viewOf(type, call);
    return this.write(type, call, async (write) =>
      represent(write.records, await write.update(id, edit), view),
    );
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
      await this.write(type, call, (write) => write.takeAway(id, removals));
      (error as SaysoError).message += '; only what the request takes away was applied';
      throw error;
    }
  }

  /** The records and the facts that follow from them commit together, or neither does. */
  private async write<Answer>(
    type: ResourceType,
    { caller }: Call,
    work: (write: DirectoryWrite) => Promise<Answer>,
  ): Promise<Answer> {
    const { result } = await this.writer.commit(authorOf(caller), [], (facts) =>
      this.store.withScim(facts.transaction, directoryOf(caller), async (records) => {
        const preferred = type === USER ? this.settings.scimPrincipal : this.settings.scimGroup;
        const identities = new Identities(records, facts.transaction.draft, facts.policy, type, {
          prefix: directoryOf(caller),
          preferred,
        });
        const write = new DirectoryWrite(records, identities, type, directoryOf(caller) + SCIM);
        const answer = await work(write);
        const events: Event[] = [];
        for (const body of write.events) {
          events.push(parseEvent({ ...body, source: SCIM }, stampOf(Date.now())));
          await giveWay();
        }
        admitTypes(caller, events, false);
        return { answer, identity: write.identity, events, results: await facts.applyRequest(events) };
      }),
    );
    const warnings = result.results.map((each) => ({ warning: each.warnings.join('; ') }));
    this.intake.watchDeactivations(SCIM, result.events, warnings);
    const { denied: wanted, saysoId } = result.identity ?? {};
    if (wanted !== undefined)
      this.log.warn(
        { kind: type.kind, wanted, saysoId },
        "a SCIM record's own id is not free, so it goes by another",
      );
    return result.answer;
  }

  private viewOf(type: ResourceType, call: Call): View {
    return { type, base: baseOf(call, this.settings), selection: selectionOf(type, call.parameters) };
  }
}
