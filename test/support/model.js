// A second reading of the rules, for comparison with the service. It shares no code with it, and keeps
// nothing but the list of events: every question scans that list again.
import { MEANINGS } from './histories.js';

const ROLE_CHANGE_KEYS = ['principal', 'group', 'role', 'resource', 'expiresAt', 'revokeOnly'];

const subjectOf = (data) => (data.principal != null ? `principal ${data.principal}` : `group ${data.group}`);
const memberOf = (data) =>
  data.principal != null ? `principal ${data.principal}` : `group ${data.subgroup}`;
const placeOfRole = (data) => data.under ?? '*';
const expiryOf = (data) => (data.expiresAt != null ? Date.parse(data.expiresAt) : Infinity);
const bytewise = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));
const viaGroup = (data) => (data.principal != null ? {} : { group: data.group });

function microsecondsOf(time) {
  const fraction = /\.(\d+)/.exec(time)?.[1] ?? '';
  const wholeSeconds = Date.parse(time.replace(/\.\d+/, '').toUpperCase());
  return wholeSeconds * 1000 + Number(fraction.padEnd(6, '0').slice(0, 6));
}

/** The event with the latest stamp; `onTie` orders those that share it, the winner first. */
function latest(events, onTie = () => 0) {
  return events.toSorted((a, b) => b.stamp - a.stamp || onTie(a, b))[0];
}

/** The winner among `makers`, unless something at or after its stamp ends it. */
function standing(makers, ends, onTie) {
  const winner = latest(makers, onTie);
  return winner && !ends.some((end) => end.stamp >= winner.stamp) ? winner : undefined;
}

function earlierExpiry(a, b) {
  return expiryOf(a.data) === expiryOf(b.data) ? 0 : expiryOf(a.data) - expiryOf(b.data);
}

const smaller = (field) => (a, b) => bytewise(JSON.stringify(a.data[field]), JSON.stringify(b.data[field]));

function deletionsOf(events, resource) {
  return events.filter(({ type, data }) => type === 'resource.deleted' && data.resource === resource);
}

function upsertsOf(events, resource) {
  return events.filter(({ type, data }) => type === 'resource.upserted' && data.resource === resource);
}

function deletesSubject({ type, data }, subject) {
  return (type === 'principal.deleted' || type === 'group.deleted') && subjectOf(data) === subject;
}

/** Where the events put a resource, and whether they leave it denying everyone. */
function placeOf(events, resource) {
  const deletions = deletionsOf(events, resource);
  const upserts = upsertsOf(events, resource);
  const moves = events.filter(
    ({ type, data }) => type === 'workspace.migrated' && data.workspace === resource,
  );
  const links = [
    ...upserts.map(({ stamp, data }) => ({ stamp, to: data.parent })),
    ...moves.map(({ stamp, data }) => ({ stamp, to: data.to })),
  ].filter(({ to }) => to !== undefined);
  const link = standing(links, deletions, (a, b) => bytewise(a.to ?? '', b.to ?? ''));
  const linkEnded = link?.to != null && !standing([link], deletionsOf(events, link.to));
  const cutoffs = events.filter(
    ({ type, data }) => type === 'inheritance.revoked' && data.resource === resource,
  );
  const isCutOff = cutoffs.some(({ stamp }) => !link || stamp >= link.stamp);
  const inherits = upserts.filter(({ data }) => data.inherit != null);
  return {
    registered: deletions.length + upserts.length + moves.length > 0,
    parent: linkEnded ? null : (link?.to ?? null),
    inherit:
      !isCutOff &&
      (standing(inherits, deletions, (a, b) => a.data.inherit - b.data.inherit)?.data.inherit ?? true),
    closed: linkEnded || (deletions.length > 0 && !standing(upserts, deletions)),
  };
}

function descriptionOf(events, resource) {
  const field = (name) => {
    const setters = upsertsOf(events, resource).filter(({ data }) => data[name] != null);
    return standing(setters, deletionsOf(events, resource), smaller(name))?.data[name];
  };
  return { type: field('type'), properties: field('properties') ?? {} };
}

/** A resource and all above it, nearest first and ending with `*`. */
function lineOf(events, resource, parentIfUnregistered) {
  const line = [];
  let cycle = false;
  for (let id = resource; id !== null && id !== '*' && !cycle;) {
    const place = placeOf(events, id);
    line.push({ id, ...place });
    id = id === resource && !place.registered ? (parentIfUnregistered ?? null) : place.parent;
    cycle = line.some((seen) => seen.id === id);
  }
  line.push({ id: '*', ...placeOf(events, '*') });
  return { line, deniesAll: cycle || line.some(({ closed }) => closed) };
}

function givesRole({ type, data }) {
  if (type !== 'role.changed') return type === 'role.granted';
  return !data.revokeOnly && Object.keys(data).every((key) => ROLE_CHANGE_KEYS.includes(key));
}

export class Model {
  #policy;
  #events = [];
  #definitions = [];

  /** @param policy As JSON: `{roles: {name: {verbs, includes}}}`. */
  constructor(policy = { roles: {} }) {
    this.setPolicy(policy);
  }

  setPolicy(policy) {
    this.#policy = structuredClone(policy);
  }

  /** Takes an event that the service accepts. One without `time` comes after all that is here. */
  apply({ source, id, type, time, data }) {
    const named = source != null && id != null;
    if (named && this.#events.some((event) => event.source === source && event.id === id)) return;
    if (['role.defined', 'role.deleted'].includes(type) && this.#isPolicys(data.role)) return;
    const afterAll = () => this.#events.reduce((at, { stamp }) => Math.max(at, stamp + 1), Date.now() * 1000);
    this.#events.push({ source, id, type, data, stamp: time != null ? microsecondsOf(time) : afterAll() });
    if (givesRole({ type, data }) && !this.#isPolicys(data.role))
      this.#events.at(-1).madeUnder = this.#definitionOn(data.role, this.lineOf(data.resource))?.data.under;
    if (type === 'role.defined') this.#define(this.#events.at(-1));
    if (data.revokeSessions) this.#events.push({ ...this.#events.at(-1), type: 'sessions.revoked' });
  }

  check({ principal, verb, resource, parent, delegation, context = {} }, nowMs = Date.now()) {
    const deny = (reason) => ({ allowed: false, reason });
    if (!this.#knows(verb)) return deny('unknown_verb');
    if (delegation) {
      const { actor, scopes, priorActors = [], issuedAt, run } = delegation;
      const about = (wanted) => this.#events.filter(({ type }) => type === wanted);
      const endsSession = ({ stamp, data }) =>
        data.principal === principal && (!issuedAt || microsecondsOf(issuedAt) <= stamp);
      if (!scopes.includes(verb)) return deny('scope_missing');
      if ([actor, ...priorActors].some((agent) => this.#isSuspended(agent))) return deny('actor_suspended');
      if (about('run.stopped').some(({ data }) => data.run === run)) return deny('run_stopped');
      const holdOf = ({ data }) => (data.revokeSessions ? `hold ${data.hold ?? ''}` : '');
      const signOut = latest(about('sessions.revoked').filter(endsSession), (a, b) =>
        bytewise(holdOf(a), holdOf(b)),
      );
      const cameWithSuspension =
        signOut &&
        this.#suspensionsOf(principal).some(({ data }) => holdOf(signOut) === `hold ${data.hold ?? ''}`);
      if (signOut && !cameWithSuspension) return deny('session_revoked');
    }
    const { suspended, blocks } = this.snapshot(principal, nowMs);
    const grants = this.#grantsOf(principal, nowMs);
    if (suspended) return deny('principal_suspended');

    const { line, deniesAll } = lineOf(this.#events, resource, parent);
    const agents = delegation ? [delegation.actor, ...(delegation.priorActors ?? [])] : [];
    const all = blocks.concat(...agents.map((agent) => this.snapshot(agent, nowMs).blocks));
    if (line.some(({ id }) => all.some((block) => block.resource === id))) return deny('blocked');
    const variables = {
      principal: { properties: this.#propertiesOf(principal) ?? {} },
      resource: descriptionOf(this.#events, resource),
      context,
    };
    const gives = (grant) =>
      this.#entriesOn(grant, [...new Set(line.map(({ id }) => id))])?.some(
        (entry) => entry.verb === verb && (!entry.when || MEANINGS[entry.when](variables)),
      );
    for (const { id, inherit } of deniesAll ? [] : line) {
      if (grants.some((grant) => grant.data.resource === id && gives(grant))) {
        return { allowed: true, reason: 'granted' };
      }
      if (!inherit) break;
    }
    return deny('originator_not_entitled');
  }

  /** `groups` and each grant's `verbs` are sorted; `grants` and `blocks` are in no stated order. */
  snapshot(principal, nowMs = Date.now()) {
    const groups = this.#groupsOf(principal, nowMs);
    const subjects = [`principal ${principal}`, ...groups.map((group) => `group ${group}`)];
    const held = this.#events.filter(({ data }) => subjects.includes(subjectOf(data)));
    const about = (type) => held.filter((event) => event.type === type);
    return {
      suspended: this.#isSuspended(principal),
      groups: groups.filter((group) => group !== '*').sort(bytewise),
      grants: this.#grantsOf(principal, nowMs).flatMap((grant) =>
        this.#meaningsOf(grant).map((definition) => ({
          ...viaGroup(grant.data),
          role: grant.data.role,
          resource: grant.data.resource,
          ...this.#describeRole(grant.data.role, definition?.data),
          ...(grant.data.expiresAt != null && { expiresAt: new Date(grant.data.expiresAt).toISOString() }),
        })),
      ),
      blocks: about('access.blocked')
        .filter((event) => this.#blockStands(event))
        .map(({ data }) => ({ ...viaGroup(data), resource: data.resource })),
    };
  }

  /** A resource and those above it, nearest first. */
  lineOf(resource) {
    return [...new Set(lineOf(this.#events, resource).line.map(({ id }) => id))];
  }

  /** The registered resources, each with its type. */
  get resources() {
    const ids = this.#events.flatMap(({ data }) => data.resource ?? data.workspace ?? []);
    const registered = [...new Set(ids)].filter((id) => placeOf(this.#events, id).registered).sort(bytewise);
    return registered.map((id) => ({ id, type: descriptionOf(this.#events, id).type }));
  }

  /** Those whom any event has named. */
  get principals() {
    return [...new Set(this.#events.flatMap(({ data }) => data.principal ?? []))].sort(bytewise);
  }

  isNamedByLiveFact(principal, nowMs = Date.now()) {
    const { grants, blocks } = this.snapshot(principal, nowMs);
    const isMember = (event) =>
      event.type === 'member.added' &&
      event.data.principal === principal &&
      this.#membershipStands(event) &&
      nowMs < expiryOf(event.data);
    const holds = [...grants, ...blocks].some(({ group }) => group === undefined);
    return holds || this.#events.some(isMember) || this.#propertiesOf(principal) !== undefined;
  }

  #propertiesOf(principal) {
    const about = (wanted) =>
      this.#events.filter(({ type, data }) => type === wanted && data.principal === principal);
    return standing(about('principal.upserted'), about('principal.deleted'), smaller('properties'))?.data
      .properties;
  }

  #isSuspended(principal) {
    return this.#suspensionsOf(principal).length > 0;
  }

  #suspensionsOf(principal) {
    const about = (wanted) =>
      this.#events.filter(({ type, data }) => type === wanted && data.principal === principal);
    const lifts =
      (suspension) =>
      ({ stamp, data }) =>
        stamp > suspension.stamp && (!data.hold || data.hold === suspension.data.hold);
    return about('principal.suspended').filter((each) => !about('principal.reinstated').some(lifts(each)));
  }

  #isPolicys(role) {
    return Object.hasOwn(this.#policy.roles, role);
  }

  #knows(wanted) {
    return Object.keys(this.#policy.roles).some((role) =>
      this.#entriesOf(role).some(({ verb }) => verb === wanted),
    );
  }

  /** A definition that comes replaces those confined to a place above or below its own, as the tree is then. */
  #define(event) {
    const { role } = event.data;
    const place = placeOfRole(event.data);
    const asStored = ({ data: { includes = [], under, verbs } }) =>
      JSON.stringify({ includes, under, verbs });
    const all = this.#definitions.filter(({ data }) => data.role === role);
    const own = all.find(({ data }) => placeOfRole(data) === place);
    if (
      own &&
      (own.stamp - event.stamp || Number(own.replaced) || bytewise(asStored(event), asStored(own))) >= 0
    )
      return;
    const overlaps = (other) =>
      other !== place &&
      ![other, place].includes('*') &&
      (this.lineOf(other).includes(place) || this.lineOf(place).includes(other));
    const rivals = all.filter(({ data, replaced }) => !replaced && overlaps(placeOfRole(data)));
    if (rivals.some(({ stamp }) => stamp > event.stamp)) return;
    for (const rival of rivals) Object.assign(rival, { replaced: true, stamp: event.stamp });
    this.#definitions = [...this.#definitions.filter((each) => each !== own), { ...event, replaced: false }];
  }

  #deletionsOf(role, places) {
    return this.#events.filter(
      ({ type, data }) => type === 'role.deleted' && data.role === role && places.includes(placeOfRole(data)),
    );
  }

  /** The customers' definitions in force, even if the policy has the name. */
  #definitionsOf(role) {
    const all = this.#definitions.filter(({ data, replaced }) => data.role === role && !replaced);
    const isConfined = ({ data }) => placeOfRole(data) !== '*';
    return all.filter((each) =>
      standing(
        [each],
        [
          ...this.#deletionsOf(role, ['*', placeOfRole(each.data)]),
          ...all.filter((other) => isConfined(other) !== isConfined(each)),
        ],
      ),
    );
  }

  #definitionOn(role, ids) {
    return latest(
      ids.flatMap((id) => this.#definitionsOf(role).filter(({ data }) => placeOfRole(data) === id)),
    );
  }

  #isShared(role) {
    const isConfined = ({ data, replaced }) => data.role === role && !replaced && placeOfRole(data) !== '*';
    return this.#definitions.filter(isConfined).length > 1;
  }

  #hasMovedOut({ madeUnder, data: { role, resource } }) {
    return madeUnder != null && this.#isShared(role) && !this.lineOf(resource).includes(madeUnder);
  }

  /** What a grant's role has at the foot of a line of resources, or undefined if it does not count there. */
  #entriesOn(grant, ids) {
    const { stamp } = grant;
    const { role, resource } = grant.data;
    if (this.#hasMovedOut(grant)) return undefined;
    if (!standing([{ stamp }], this.#deletionsOf(role, ids))) return undefined;
    if (this.#isPolicys(role)) return this.#entriesOf(role);
    const definition = this.#definitionOn(role, ids);
    if (!definition) return undefined;
    const isAbove = ids.indexOf(resource) > ids.indexOf(placeOfRole(definition.data));
    return this.#isShared(role) && isAbove && stamp < definition.stamp
      ? undefined
      : this.#entriesOf(role, definition.data);
  }

  /** Each way in which the role has a verb, as `{verb, when}`. */
  #entriesOf(role, customers) {
    const { verbs = [], includes = [] } =
      customers ?? (this.#isPolicys(role) ? this.#policy.roles[role] : {});
    const own = customers
      ? Object.keys(this.#policy.roles).flatMap((other) =>
          this.#entriesOf(other).filter(({ verb }) => verbs.includes(verb)),
        )
      : verbs.map((entry) => (typeof entry === 'string' ? { verb: entry } : entry));
    return [
      ...own,
      ...includes.filter((other) => this.#isPolicys(other)).flatMap((other) => this.#entriesOf(other)),
    ];
  }

  /** The customers' definitions that a snapshot shows a grant with. */
  #meaningsOf(grant) {
    const { role, resource } = grant.data;
    const all = this.#isPolicys(role) || this.#hasMovedOut(grant) ? [] : this.#definitionsOf(role);
    if (all.length <= 1) return [all[0]];
    const here = this.#definitionOn(role, this.lineOf(resource));
    if (here) return [here];
    const below = all.filter(
      ({ data }) =>
        this.lineOf(data.under).includes(resource) && this.#entriesOn(grant, this.lineOf(data.under)),
    );
    return below.length > 0 ? below : [undefined];
  }

  #describeRole(role, customers) {
    const entries = this.#entriesOf(role, customers);
    const namesOf = (some) => [...new Set(some.map(({ verb }) => verb))].sort(bytewise);
    const verbs = namesOf(entries.filter(({ when }) => !when));
    const conditionalVerbs = namesOf(entries).filter((verb) => !verbs.includes(verb));
    const under = customers?.under;
    return { verbs, ...(conditionalVerbs.length > 0 && { conditionalVerbs }), ...(under && { under }) };
  }

  #grantsOf(principal, nowMs) {
    const subjects = [
      `principal ${principal}`,
      ...this.#groupsOf(principal, nowMs).map((group) => `group ${group}`),
    ];
    return this.#events.filter(
      (event) =>
        givesRole(event) &&
        subjects.includes(subjectOf(event.data)) &&
        this.#grantStands(event) &&
        nowMs < expiryOf(event.data),
    );
  }

  #groupsOf(principal, nowMs) {
    const memberships = this.#events.filter(
      (event) =>
        event.type === 'member.added' && this.#membershipStands(event) && nowMs < expiryOf(event.data),
    );
    const groups = ['*'];
    for (;;) {
      const members = [`principal ${principal}`, ...groups.map((group) => `group ${group}`)];
      const next = memberships.find(
        ({ data }) => members.includes(memberOf(data)) && !groups.includes(data.group),
      );
      if (!next) return groups;
      groups.push(next.data.group);
    }
  }

  #membershipStands(event) {
    const { group } = event.data;
    const member = memberOf(event.data);
    const same = (wanted) =>
      this.#events.filter(
        ({ type, data }) => type === wanted && data.group === group && memberOf(data) === member,
      );
    const deletions = this.#events.filter(
      (other) => deletesSubject(other, member) || deletesSubject(other, `group ${group}`),
    );
    return standing(same('member.added'), [...same('member.removed'), ...deletions], earlierExpiry) === event;
  }

  #blockStands(event) {
    const { resource } = event.data;
    const subject = subjectOf(event.data);
    const same = (wanted) =>
      this.#events.filter(
        ({ type, data }) => type === wanted && data.resource === resource && subjectOf(data) === subject,
      );
    const deletions = [
      ...deletionsOf(this.#events, resource),
      ...this.#events.filter((other) => deletesSubject(other, subject)),
    ];
    const lifted = same('access.unblocked').some(({ stamp }) => stamp > event.stamp);
    return !lifted && standing(same('access.blocked'), deletions) === event;
  }

  #grantStands(event) {
    const { role, resource } = event.data;
    const subject = subjectOf(event.data);
    const same = (data) => data.resource === resource && subjectOf(data) === subject;
    const makers = this.#events.filter(
      (other) => givesRole(other) && same(other.data) && other.data.role === role,
    );
    const ends = this.#events.filter((other, index) => {
      const { type, data } = other;
      const wasAtOrBelow = (top) =>
        lineOf(this.#events.slice(0, index), resource).line.some(({ id }) => id === top);
      switch (type) {
        case 'role.revoked':
          return same(data) && data.role === role;
        case 'role.deleted':
          return data.role === role && this.lineOf(resource).includes(placeOfRole(data));
        case 'role.released':
          return data.role === role && this.#definitionsOf(role).length > 0;
        case 'role.changed':
          return same(data) && data.role !== role;
        case 'grants.revoked':
          return data.subtree ? wasAtOrBelow(data.resource) : data.resource === resource;
        case 'resource.deleted':
          return data.resource === resource;
        case 'access.revoked':
          return subjectOf(data) === subject && wasAtOrBelow(data.resource);
        case 'workspace.migrated':
          if (data.directGrants === 'revoke-subtree') return wasAtOrBelow(data.workspace);
          return data.directGrants === 'revoke' && data.workspace === resource;
        default:
          return deletesSubject(other, subject);
      }
    });
    return standing(makers, ends, earlierExpiry) === event;
  }
}
