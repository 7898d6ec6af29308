// A second reading of the rules for relations, for comparison with the engine. It shares no code with it. It keeps
// the events, and for each question fills in a table of every rule on every resource until nothing changes.
// Rules are trees here, and each event has a stamp of its own.

const [NO, UNKNOWN, YES] = [0, 1, 2];
const any = (truths) => Math.max(NO, ...truths);
const all = (truths) => Math.min(YES, ...truths);

const subjectOf = ({ principal, group, holders }) => JSON.stringify([principal, group, holders]);
const isCurrent = ({ startsAt, expiresAt }, now) =>
  !(Date.parse(startsAt) > now) && !(Date.parse(expiresAt) <= now);

/** The rule as a policy has it. */
export function textOf([kind, ...rest]) {
  if (kind === 'granted') return kind;
  if (kind === 'of') return `${textOf(rest[0])} of ${rest[1]}`;
  return ['or', 'and', 'but not'].includes(kind) ? `(${rest.map(textOf).join(` ${kind} `)})` : rest[0];
}

export class RelationsModel {
  #events = [];
  #memo = new Map();

  /** `policy` has `roles` whose verbs are plain names, and `rules` and `requires` as trees. */
  constructor(policy, events, now) {
    Object.assign(this, { policy, now });
    for (const { type, time, data } of events) {
      const event = { type, stamp: Date.parse(time), ...data, data, subject: subjectOf(data) };
      const below = (top) => this.#named().filter((id) => top === '*' || this.#above(id).has(top));
      if (type === 'access.revoked' || data.subtree) event.covers = below(data.resource);
      if (data.directGrants === 'revoke-subtree') {
        const { workspace: resource } = data;
        this.#events.push({ type: 'grants.revoked', stamp: event.stamp, resource, covers: below(resource) });
      }
      this.#events.push({ ...event, type });
      this.#memo.clear();
    }
  }

  get resources() {
    return this.#named().filter((id) =>
      this.#last(
        (each) => /^resource|^workspace/.test(each.type) && (each.resource ?? each.workspace) === id,
      ),
    );
  }

  typeOf(id) {
    const last = this.#remember(`type ${id}`, () =>
      this.#last(({ type, resource }) => type.startsWith('resource.') && resource === id),
    );
    return last?.type === 'resource.upserted' ? last.data.type : undefined;
  }

  /** With `group`, for someone who is in that group and whom nothing else names. */
  allows({ principal, group, verb, role, resource, context, excludeEveryone }) {
    const key = JSON.stringify([principal, group, context, excludeEveryone]);
    const asker = this.#remember(key, () => ({
      principal,
      context,
      groups: this.#groupsOf(principal, [group ?? [], '*'].flat()),
      sure: this.#groupsOf(principal, [group ?? [], excludeEveryone ? [] : '*'].flat(), '*'),
      tables: new Map(),
    }));
    const truth = this.#table(asker, [])(role ? ['role', role] : ['verb', verb], resource);
    return truth === YES && this.#isClear(asker, [], resource);
  }

  /** The holders that have a grant, and that the principal is among. */
  holdersAmong(principal) {
    const bans = this.#grants(true).filter(({ role }) => this.#isBan(role));
    const shares = [...this.#grants(), ...bans].filter(
      ({ holders, expiresAt }) => holders && isCurrent({ expiresAt }, this.now),
    );
    return new Set(
      shares.flatMap(({ holders }) =>
        this.allows({ principal, ...holders }) ? Object.values(holders).join() : [],
      ),
    );
  }

  #remember(key, compute) {
    if (!this.#memo.has(key)) this.#memo.set(key, compute());
    return this.#memo.get(key);
  }

  #named() {
    const ids = this.#events.flatMap(({ resource, workspace, to, parent, holders }) => [
      resource,
      workspace,
      to,
      parent,
      holders?.resource,
    ]);
    return [...new Set([...ids, ...(this.policy.everyResource ?? [])])].filter((id) => id != null).sort();
  }

  #last(test) {
    return this.#events.filter(test).sort((a, b) => b.stamp - a.stamp)[0];
  }

  #isSince(stamp, test) {
    return this.#events.some((event) => event.stamp >= stamp && test(event));
  }

  #isDeletedSince(stamp, id) {
    return this.#isSince(stamp, ({ type, resource }) => type === 'resource.deleted' && resource === id);
  }

  /** The events of a type that no later one `replaces`. */
  #standing(type, replaces) {
    return this.#events.filter(
      (event) => event.type === type && !this.#isSince(event.stamp + 1, (later) => replaces(event, later)),
    );
  }

  #links(resource, name) {
    return this.#remember(`links ${resource} ${name}`, () =>
      this.#standing(
        'link.added',
        (added, later) =>
          later.type.startsWith('link.') &&
          !later.keepBlocks &&
          ['resource', 'link', 'to'].every((key) => later[key] === added[key]),
      ).filter(
        (link) =>
          link.resource === resource && link.link === name && !this.#isDeletedSince(link.stamp, resource),
      ),
    );
  }

  #parents(id) {
    return this.#remember(`parents ${id}`, () => {
      const move = this.#last(({ type, resource, workspace, parent }) =>
        type === 'workspace.migrated'
          ? workspace === id
          : resource === id && (type === 'resource.deleted' || parent !== undefined),
      );
      const to = move?.to ?? move?.parent;
      const aboutLink =
        (other) =>
        ({ type, resource, link, to }) =>
          type.startsWith('link.') && resource === id && link === 'parent' && to === other;
      const lastWord = this.#last((event) => aboutLink(to)(event) && !event.keepBlocks);
      const isRemoved = lastWord?.type === 'link.removed' && lastWord.stamp > move.stamp;
      const flag = this.#last(
        ({ type, resource, inherit }) =>
          resource === id && (type === 'resource.deleted' || inherit !== undefined),
      );
      const inherits = flag?.inherit !== false;
      const parents = [
        ...(to && !isRemoved ? [{ to, stamp: move.stamp }] : []),
        ...this.#links(id, 'parent'),
      ].map(({ to, stamp }) => ({
        to,
        isLive: !this.#isDeletedSince(stamp, to),
        inherits: inherits && !this.#isSince(stamp, (event) => aboutLink(to)(event) && event.keepBlocks),
      }));
      return Object.assign(parents, { inherits });
    });
  }

  #above(id, follows = () => true) {
    const found = new Set([id]);
    for (const each of found)
      for (const parent of this.#parents(each)) if (parent.isLive && follows(parent)) found.add(parent.to);
    return found;
  }

  #isIntact(id) {
    const isOnCycle = (each) =>
      this.#parents(each).some(({ isLive, to }) => isLive && this.#above(to).has(each));
    const isDeleted = (each) => this.#isDeletedSince(0, each) && !this.typeOf(each);
    const isSound = (each) =>
      !isDeleted(each) &&
      (this.#parents(each).length === 0 ||
        this.#parents(each).some(({ isLive, to }) => isLive && isSound(to)));
    return this.#remember(`intact ${id}`, () => ![...this.#above(id)].some(isOnCycle) && isSound(id));
  }

  #reach(id) {
    const reach = this.#above(
      id,
      ({ inherits, to }) => inherits && (!this.#isIntact(id) || this.#isIntact(to)),
    );
    const isOpenRoot = (each) => this.#parents(each).length === 0 && this.#parents(each).inherits;
    return [...reach].some(isOpenRoot) ? reach.add('*') : reach;
  }

  #groupsOf(principal, start, except) {
    const memberships = this.#standing(
      'member.added',
      (added, later) =>
        (later.type.startsWith('member.') &&
          ['group', 'principal', 'subgroup'].every((key) => later[key] === added[key])) ||
        (later.type === 'principal.deleted' && later.principal === added.principal),
    ).filter((each) => isCurrent(each, this.now) && each.group !== except);
    const groups = new Set([
      ...start,
      ...memberships.filter((each) => principal && each.principal === principal).map(({ group }) => group),
    ]);
    for (const group of groups)
      for (const each of memberships) if (each.subgroup === group) groups.add(each.group);
    return groups;
  }

  /** A role that gives nothing, and that the rules name only under an odd number of negations. */
  #isBan(role) {
    const signs = ([kind, ...operands], sign) => {
      if (kind === 'role') return operands[0] === role ? [sign] : [];
      return operands
        .filter(Array.isArray)
        .flatMap((each, index) => signs(each, kind === 'but not' && index > 0 ? -sign : sign));
    };
    const { roles, rules, requires } = this.policy;
    const found = this.#remember(`signs ${role}`, () =>
      Object.values({ ...rules, ...requires }).flatMap((rule) => signs(rule, 1)),
    );
    return Object.keys(roles[role]).length === 0 && found.length > 0 && !found.includes(1);
  }

  /** `asBans` takes in those that were only ended in bulk. */
  #grants(asBans = false) {
    const ends = (grant, later) => {
      if (later.type === 'access.revoked' && this.#isBan(grant.role)) return false;
      if (
        asBans &&
        (later.type === 'grants.revoked' || (later.type === 'role.changed' && later.role !== grant.role))
      )
        return false;
      if (later.type === 'resource.deleted')
        return [grant.resource, grant.holders?.resource].includes(later.resource);
      if (later.type === 'grants.revoked')
        return later.resource === grant.resource || later.covers?.includes(grant.resource);
      if (later.subject !== grant.subject) return false;
      if (later.type === 'access.revoked')
        return later.covers.includes(grant.resource) || later.resource === '*';
      if (later.type === 'principal.deleted') return true;
      if (later.resource !== grant.resource || !later.type.startsWith('role.')) return false;
      if (later.role !== grant.role) return later.type === 'role.changed';
      return later.label === grant.label || (later.type === 'role.revoked' && !later.label);
    };
    return this.#remember(`grants ${asBans}`, () =>
      ['role.granted', 'role.changed'].flatMap((type) => this.#standing(type, ends)),
    );
  }

  #validity({ condition, ...period }, { context }) {
    if (!isCurrent(period, this.now)) return NO;
    if (!condition) return YES;
    if (context?.amount === undefined || !condition.params) return UNKNOWN;
    return context.amount <= condition.params.limit ? YES : NO;
  }

  #blocks() {
    return this.#standing(
      'access.blocked',
      (block, later) =>
        (later.type === 'resource.deleted' && later.resource === block.resource) ||
        (later.subject === block.subject &&
          (later.type === 'principal.deleted' ||
            (later.type === 'access.unblocked' && later.resource === block.resource))),
    );
  }

  #isClear(asker, exempt, id) {
    const steps = this.#remember(`steps ${id}`, () => [...this.#above(id), '*']);
    const blocks = this.#remember('blocks', () => this.#blocks());
    const isBlocked = blocks.some(
      ({ principal, group, resource }) =>
        steps.includes(resource) && (principal ? principal === asker.principal : asker.groups.has(group)),
    );
    const isMet = (tenant) => {
      const rule = !exempt.includes(tenant) && this.policy.requires?.[this.typeOf(tenant)];
      return !rule || this.#table(asker, [...exempt, tenant].sort())(rule, tenant) === YES;
    };
    return this.#isIntact(id) && !isBlocked && steps.every(isMet);
  }

  /** Every entry starts as unknown, and is worked out from the others until none changes. */
  #table(asker, exempt) {
    if (asker.tables.has(exempt.join())) return asker.tables.get(exempt.join());
    const { roles, rules } = this.policy;
    const table = new Map();
    const includes = (role, other) =>
      role === other || (roles[role].includes ?? []).some((each) => includes(each, other));
    const lists = (role, verb) =>
      Object.keys(roles).some((other) => includes(role, other) && roles[other].verbs?.includes(verb));
    const elsewhere = (rule, id) =>
      Math.min(truthOf(rule, id), this.#isClear(asker, exempt, id) ? YES : UNKNOWN);
    const placesOf = (id, asBans) =>
      this.#remember(`places ${id} ${asBans}`, () => (asBans ? this.#above(id).add('*') : this.#reach(id)));
    const isHeld = (id, gives, asBans) =>
      any(
        this.#grants(asBans)
          .filter((grant) => placesOf(id, asBans).has(grant.resource) && gives(grant.role))
          .map((grant) => {
            const { principal, group, holders } = grant;
            let is = principal && principal === asker.principal ? YES : NO;
            if (group && asker.groups.has(group)) is = asker.sure.has(group) ? YES : UNKNOWN;
            if (holders)
              is = elsewhere(
                holders.role ? ['role', holders.role] : ['verb', holders.verb],
                holders.resource,
              );
            return Math.min(is, this.#validity(grant, asker));
          }),
      );
    const counts = (link) => (this.#isDeletedSince(link.stamp, link.to) ? NO : this.#validity(link, asker));
    const isRevoked = (link) =>
      this.#isSince(link.stamp, ({ type, principal, resource, covers }) =>
        type === 'grants.revoked'
          ? resource === link.resource || covers?.includes(link.resource)
          : principal === link.to &&
            (type === 'principal.deleted' ||
              (type === 'access.revoked' &&
                (resource === '*' ||
                  covers.includes(link.resource) ||
                  this.#above(link.resource).has(resource)))),
      );

    const truthOf = ([kind, first, ...rest], id) => {
      const operands = () => [first, ...rest].map((operand) => truthOf(operand, id));
      if (kind === 'or') return any(operands());
      if (kind === 'and') return all(operands());
      if (kind === 'but not') return all(operands().map((truth, index) => (index > 0 ? YES - truth : truth)));
      if (kind === 'granted') return isHeld(id, (role) => lists(role, first));
      if (kind === 'link') {
        const links = this.#links(id, first).filter(({ to }) => to === asker.principal);
        return any(links.map((link) => Math.min(counts(link), isRevoked(link) ? UNKNOWN : YES)));
      }
      if (kind !== 'of') return table.get(`${kind} ${first} ${id}`) ?? UNKNOWN;
      if (rest[0] !== 'parent')
        return any(this.#links(id, rest[0]).map((link) => Math.min(counts(link), elsewhere(first, link.to))));
      const parents = this.#parents(id).filter(({ isLive }) => isLive);
      return any(parents.map(({ to, inherits }) => Math.min(inherits ? YES : UNKNOWN, elsewhere(first, to))));
    };

    for (let before = -1; before < table.size;) {
      before = table.size;
      const note = (key, truth) => truth !== UNKNOWN && table.set(key, truth);
      for (const id of this.#named()) {
        for (const role of Object.keys(roles)) {
          const gives = (held) => includes(held, role);
          const lingers = this.#isBan(role) ? Math.min(isHeld(id, gives, true), UNKNOWN) : NO;
          note(`role ${role} ${id}`, Math.max(isHeld(id, gives), lingers));
        }
        for (const verb of this.policy.verbs)
          note(`verb ${verb} ${id}`, truthOf(rules[verb] ?? ['granted', verb], id));
      }
    }
    asker.tables.set(exempt.join(), truthOf);
    return truthOf;
  }
}
