import { formatStamp } from '#api';
import {
  type Application,
  type Arrival,
  compilePolicy,
  decide,
  holdingsOf,
  parseEvents,
  type Question,
} from '#core';
import { MemoryStore } from './memory-store.js';

export const SECOND = 1_000_000;
export const NOW = Date.UTC(2030, 0, 1) * 1000;

export const POLICY = compilePolicy({
  roles: { viewer: { verbs: ['read'] }, editor: { includes: ['viewer'], verbs: ['write'] } },
});

export const event = (type: string, data: object) => ({ type, data });

/** The event with a time, given in microseconds after an hour ago. */
export const at = (tick: number, untimed: object) => stamped(NOW - 3600 * SECOND + tick, untimed);
export const stamped = (stamp: number, untimed: object) => ({ ...untimed, time: formatStamp(stamp) });

const subject = (who: string) => (who.startsWith('@') ? { group: who.slice(1) } : { principal: who });
const member = (who: string) => (who.startsWith('@') ? { subgroup: who.slice(1) } : { principal: who });

// In these, `@staff` is a group and `ann` a principal.
export const grant = (who, role, resource, more = {}) =>
  event('role.granted', { ...subject(who), role, resource, ...more });
export const revoke = (who, role, resource) => event('role.revoked', { ...subject(who), role, resource });
export const change = (who, role, resource, more = {}) =>
  event('role.changed', { ...subject(who), role, resource, ...more });
export const join = (who, group, more = {}) => event('member.added', { ...member(who), group, ...more });
export const quit = (who, group) => event('member.removed', { ...member(who), group });
export const leave = (who, resource) => event('access.revoked', { ...subject(who), resource });
export const block = (who, resource) => event('access.blocked', { ...subject(who), resource });
export const unblock = (who, resource) => event('access.unblocked', { ...subject(who), resource });
export const place = (resource, parent?, more = {}) =>
  event('resource.upserted', { resource, type: 'folder', parent, ...more });
export const move = (workspace, to, directGrants?) =>
  event('workspace.migrated', { workspace, to, directGrants });
export const link = (resource, link, to, more = {}) => event('link.added', { resource, link, to, ...more });
export const unlink = (resource, link, to, more = {}) =>
  event('link.removed', { resource, link, to, ...more });
/** Whoever is `holder` on `of` gets the role on the resource. */
export const share = (holder, of, role, resource) =>
  event('role.granted', { holders: { resource: of, role: holder }, role, resource });
export const remove = (resource) => event('resource.deleted', { resource });
export const suspend = (principal) => event('principal.suspended', { principal });
export const reinstate = (principal) => event('principal.reinstated', { principal });

/** Two organisations, and a document in a workspace of the first. */
export const TREE = [place('acme'), place('globex'), place('ws', 'acme'), place('doc', 'ws')].map((placing) =>
  at(0, placing),
);

export class Ledger extends MemoryStore {
  constructor(policy = POLICY) {
    super(policy);
  }

  /** Each event is a request of its own. */
  static async after(...events: object[]) {
    const ledger = new Ledger();
    for (const one of events) await ledger.send(one);
    return ledger;
  }

  send(...events: object[]) {
    return this.write(events, { via: 'request', now: NOW });
  }

  /** `previous` is the place of the untimed event before it in its partition. */
  async consume(record: object, recorded: number, previous = -1, partition = 'events/0') {
    const place = Math.max(recorded, previous + 1);
    return (await this.write([record], { via: 'feed', partition, recorded, place }))[0]!;
  }

  async retry(record: object, recorded: number) {
    return (await this.write([record], { via: 'retry', recorded }))[0]!;
  }

  valueOf(owner: string, kind: string) {
    return this.stored.find((fact) => fact.owner === owner && fact.kind === kind)?.value;
  }

  reason(principal: string, verb: string, resource: string, { now = NOW / 1000, ...more }: Asked = {}) {
    return decide(this.world, { principal, verb, resource, ...more }, now).reason;
  }

  /** Those of the tree's resources on which the principal may do the verb. */
  reach(principal: string, verb = 'read') {
    return ['acme', 'globex', 'ws', 'doc'].filter((id) => this.reason(principal, verb, id) === 'granted');
  }

  holdings(principal: string) {
    return holdingsOf(this.world, principal, NOW / 1000);
  }

  private async write(input: object[], arrival: Arrival) {
    return (await this.apply(parseEvents(JSON.parse(JSON.stringify(input)), NOW), arrival)) as Application[];
  }
}

type Asked = Partial<Question> & { now?: number };
