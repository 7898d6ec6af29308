import { type EventBody, stampOf } from '#api';
import { type ApiKey, authorOf, type Event, groupKey, parseEvent, principalKey } from '#core';
import { admitTypes, type Log, type Transaction, type Writer } from '#engine';
import type { Settings } from '#settings';
import type { ScimMember, ScimRecord, SqlStore } from '#store';
import { deleteGroup } from '../common/directory-events.js';
import type { Intake } from '../common/intake.js';
import { DirectoryWrite, recordOf, tiesOf } from './directory-write.js';
import { Identities } from './identity.js';
import { isLarge, MEMBERS_PER_STEP, type Push, stepsOf, TooManyMembers } from './members.js';
import { GROUP, type ResourceType, USER } from './resource-types.js';

const SCIM = 'scim';

export const directoryOf = ({ idPrefix }: ApiKey): string => idPrefix ?? '';

export interface Services {
  readonly store: SqlStore;
  readonly writer: Writer;
  readonly intake: Intake;
  readonly settings: Settings;
  readonly log: Log;
}

type Work<Answer> = (write: DirectoryWrite, transaction: Transaction) => Promise<Answer>;

/** Commits one request to a directory. In each commit, the records and the facts that follow from them go together. */
export class DirectoryWriter {
  private readonly directory: string;
  private readonly arrivedAt = stampOf(Date.now());

  constructor(
    private readonly services: Services,
    private readonly type: ResourceType,
    private readonly caller: ApiKey,
  ) {
    this.directory = directoryOf(caller);
  }

  /** In one commit, unless it has too many members for that. */
  async write(onlyGives: boolean, work: Work<ScimRecord>): Promise<ScimRecord> {
    try {
      return await this.commit(onlyGives, work);
    } catch (error) {
      if (error instanceof TooManyMembers) return this.writeInSteps(error.push, onlyGives, work);
      throw error;
    }
  }

  /** A large group loses its access first, and then its rows. Until its record has gone, the request can be repeated. */
  async delete(id: string): Promise<void> {
    const { store, writer } = this.services;
    const large =
      this.type === GROUP &&
      (await store.readScim(this.directory, async (records) => {
        const group = await recordOf(records, GROUP, id);
        return (await isLarge(records, group)) && group;
      }));
    if (!large) return this.commit(false, (write) => write.delete(id));
    await writer.apply(authorOf(this.caller), this.admitted([deleteGroup(large.saysoId)]));
    while (await this.commit(true, ({ records }) => records.removeSomeMembers(large, 25 * MEMBERS_PER_STEP)));
    await this.commit(false, (write) => write.delete(id, large));
  }

  /** All that may be refused comes before the first commit. A request that breaks off does the rest when it is repeated. */
  private async writeInSteps(push: Push, onlyGives: boolean, work: Work<ScimRecord>): Promise<ScimRecord> {
    const steps = await this.services.store.readScim(this.directory, (records) => stepsOf(records, push));
    for (const step of [steps[0] ?? [], steps.at(-1) ?? []].flat()) this.admitted(tiesOf(push.group, step));
    const { id } = await this.commit(onlyGives, work, true);
    for (const { leavers, joiners } of steps) {
      await this.commit(leavers.length === 0, async (write, transaction) => {
        const group = await write.touch(id);
        // Since the steps were worked out, a member may have been deleted, or given another principal.
        const present = (members: readonly ScimMember[]): Promise<ScimMember[]> =>
          write.records.existing(members.map((member) => member.id));
        await write.turnOver(group, {
          leavers: await present(leavers),
          joiners: await this.unremoved(transaction, group, await present(joiners)),
        });
      });
    }
    return this.commit(true, (write) => write.finish(id));
  }

  /** A removal that has come since this request did stands. */
  private async unremoved(
    { draft }: Transaction,
    group: ScimRecord,
    joiners: ScimMember[],
  ): Promise<ScimMember[]> {
    const slots = joiners.map(({ kind, saysoId }) => ({
      owner: kind === 'User' ? principalKey(saysoId) : groupKey(saysoId),
      target: groupKey(group.saysoId),
    }));
    await draft.loadSlots(slots);
    const isRemoved = slots.map((slot) =>
      draft.inSlot(slot, 'membership').some(({ value, stamp }) => value === null && stamp > this.arrivedAt),
    );
    return joiners.filter((_, index) => !isRemoved[index]);
  }

  private async commit<Answer>(
    onlyGives: boolean,
    work: Work<Answer>,
    leavesMembers = false,
  ): Promise<Answer> {
    const { type, directory } = this;
    const { store, writer, intake, settings, log } = this.services;
    const naming = {
      prefix: directory,
      preferred: type === USER ? settings.scimPrincipal : settings.scimGroup,
    };
    const { result } = await writer.commit(
      authorOf(this.caller),
      [],
      (facts) =>
        store.withScim(facts.transaction, directory, async (records) => {
          const identities = new Identities(records, facts.transaction.draft, facts.policy, type, naming);
          const write = new DirectoryWrite(records, identities, type, directory + SCIM, leavesMembers);
          const answer = await work(write, facts.transaction);
          const events = this.admitted(write.events);
          return { answer, identity: write.identity, events, results: await facts.applyRequest(events) };
        }),
      { onlyGives },
    );
    const warnings = result.results.map((each) => ({ warning: each.warnings.join('; ') }));
    intake.watchDeactivations(SCIM, result.events, warnings);
    const { denied: wanted, saysoId } = result.identity ?? {};
    if (wanted !== undefined)
      log.warn(
        { kind: type.kind, wanted, saysoId },
        "a SCIM record's own id is not free, so it goes by another",
      );
    return result.answer;
  }

  private admitted(bodies: readonly EventBody[]): Event[] {
    const events = bodies.map((body) => parseEvent({ ...body, source: SCIM }, stampOf(Date.now())));
    admitTypes(this.caller, events, false);
    return events;
  }
}
