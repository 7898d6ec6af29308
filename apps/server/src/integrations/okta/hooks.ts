import { Inject, Injectable } from '@nestjs/common';
import { ALL, type EventBody, SaysoError } from '#api';
import { FactCache } from '#cache';
import type { ApiKey, Event } from '#core';
import { admitTypes, type Counter, type Log, type Metrics } from '#engine';
import { SqlStore } from '#store';
import { LOG, METRICS } from '../../transport/common/tokens.js';
import { idOfPushedGroup } from '../common/directory-groups.js';
import { Intake, type Taken } from '../common/intake.js';
import { orRefusal } from '../common/refusals.js';
import { isPushedElsewhere } from '../scim/identity.js';
import { SAYSO_ID } from '../scim/resource-types.js';
import { termOf } from '../scim/terms.js';
import { type GroupTranslation, translateGroupItem } from './groups.js';
import { type GroupItem, itemOf, type UserItem } from './items.js';
import { translateUserItem } from './users.js';

const prefixOf = ({ idPrefix = '' }: ApiKey): string => idPrefix;

function admit(caller: ApiKey, event: Event): void {
  admitTypes(caller, [event], false);
  if ('group' in event.data && event.data.group === ALL)
    throw new SaysoError('invalid_request', `no group of Okta's may be the group "${ALL}"`);
}

/** Takes Okta's deliveries. Okta retries no 4xx, so a bad item is reported here and only an outage rejects. */
@Injectable()
export class Hooks {
  private readonly countUnmatched: Counter;

  constructor(
    private readonly intake: Intake,
    private readonly cache: FactCache,
    private readonly store: SqlStore,
    @Inject(METRICS) metrics: Metrics,
    @Inject(LOG) private readonly log: Log,
  ) {
    const help = 'Removals from Okta that matched no known membership or group';
    this.countUnmatched = metrics.counter('sayso_okta_unmatched_removals_total', help);
  }

  async deliver(caller: ApiKey, entries: readonly unknown[]): Promise<void> {
    const items = entries.flatMap((entry, index) => this.read(caller, entry, index) ?? []);
    const ofUsers = items.filter((item): item is UserItem => !('group' in item));
    await Promise.all(
      ofUsers.map((item) => this.take(caller, item, translateUserItem(item, prefixOf(caller)))),
    );

    // One after another, since each may settle the name that the next goes by.
    const ofGroups = items.filter((item) => 'group' in item);
    ofGroups.sort((left, right) => Date.parse(left.time) - Date.parse(right.time));
    for (const item of ofGroups) await this.takeGroupItem(caller, item);
  }

  private read(caller: ApiKey, entry: unknown, index: number): UserItem | GroupItem | undefined {
    const item = orRefusal(() => itemOf(entry));
    if (item && !(item instanceof SaysoError)) return item;
    const { uuid: id, eventType: type } = Object(entry) as Record<string, unknown>;
    const about = { key: caller.id, index, id, type };
    if (item) this.intake.refused('okta', item, about);
    else this.intake.ignored('okta', about);
    return undefined;
  }

  private async takeGroupItem(caller: ApiKey, item: GroupItem): Promise<void> {
    await this.cache.catchUp();
    const prefix = prefixOf(caller);
    const translate = async (isAside: boolean): Promise<GroupTranslation> =>
      (await this.cache.read((world) => translateGroupItem(world, item, prefix, isAside))).value;
    let value = await translate(false);
    if (!value.isRecorded && (await this.isSomebodyElses(value.group, prefix))) value = await translate(true);
    const { results } = await this.take(caller, item, value.bodies);
    // Where SCIM or an earlier delivery has done it already, it is superseded or a duplicate.
    if (!value.mayMiss || results[0]?.outcome !== 'applied') return;
    this.countUnmatched(1);
    this.log.warn(
      { key: caller.id, item, group: value.group },
      "a removal from Okta matched nothing known; check the group's id, if it was renamed",
    );
  }

  private async isSomebodyElses(group: string, prefix: string): Promise<boolean> {
    const [pushed, elsewhere] = await this.store.readScim(
      prefix,
      async (records) =>
        [
          await records.count('Group', [{ term: termOf(SAYSO_ID, group) }]),
          await isPushedElsewhere(records, group),
        ] as const,
    );
    return (
      pushed === 0 &&
      (await this.store.scan((_, rehearsal) =>
        idOfPushedGroup(rehearsal.draft, group, prefix, elsewhere),
      )) !== group
    );
  }

  private take(caller: ApiKey, { id, time }: UserItem | GroupItem, bodies: EventBody[]): Promise<Taken> {
    const signal = { source: `${prefixOf(caller)}okta`, id, time, bodies, key: caller.id };
    return this.intake.take('okta', signal, (event) => admit(caller, event));
  }
}
