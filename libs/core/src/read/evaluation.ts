import { LIMITS, PARENT, SaysoError } from '#api';
import type { Terms } from '../conditions/condition.js';
import { idOf, principalKey, type ResourceKey, resourceKey, type SubjectKey } from '../facts/keys.js';
import { isCurrent, type Validity } from '../facts/validity.js';
import type { Policy } from '../policy.js';
import type { Holding, Rule, Verb } from '../rules/rule.js';
import { isBlocked } from './access.js';
import { isCutOff, isRevokedOn } from './cutoffs.js';
import { Goals } from './goals.js';
import { type Subjects, subjectsOf, sureSubjectsOf } from './groups.js';
import { type Grant, grantsOn } from './held.js';
import { type Judge, judgeOf, verdictOnUse } from './judge.js';
import { liveParentsOf, type Path, pathOf } from './path.js';
import type { Question } from './question.js';
import { heldOn, type World } from './records.js';
import type { Link, ResourceRecord, Share } from './resource-record.js';
import { hasLostRole, roleGranted, termsFor } from './roles.js';
import { and, every, NO, not, or, some, type Truth, truthOfVerdict, UNKNOWN, YES } from './truth.js';

/** A resource that an evaluation has come to. */
export interface Place {
  readonly key: ResourceKey;
  readonly path: Path;
  judge?: Judge;
}

/** While a tenant's requirement is being evaluated, that requirement does not apply. So findings count for one scope. */
interface Scope {
  readonly goals: Goals;
  readonly exempt: readonly ResourceKey[];
  readonly requirements: Map<ResourceKey, Truth>;
}

/** A step here takes about as long as this many of a condition. */
const STEP_PRICE = 4;

/** One question's way through the policy's rules and the facts. */
export class Evaluation {
  /** The resource that was asked about. */
  readonly start: Place;
  private readonly policy: Policy;
  private readonly subjects: Subjects;
  // A question that roles on a tree settle needs none of these.
  private sureSubjects: Subjects | undefined;
  private places: Map<ResourceKey, Place> | undefined;
  private scope: Scope | undefined;
  private steps = 0;
  private depth = 0;
  private wentTooDeep = false;

  constructor(
    protected readonly world: World,
    private readonly question: Question,
    private readonly now: number,
  ) {
    const { principal, resource, parent } = question;
    const key = resourceKey(resource);
    this.policy = world('policy');
    this.subjects = subjectsOf(world, principalKey(principal), now);
    this.start = {
      key,
      path: pathOf(world, key, parent == null ? undefined : resourceKey(parent)),
      judge: undefined,
    };
  }

  isBlocked({ path }: Place): boolean {
    return isBlocked(this.world, this.subjects.values(), path);
  }

  /** Whether the rule holds at the start, if that is not blocked. It throws if a limit keeps it from telling. */
  allows(rule: Rule): boolean {
    if (!this.start.path.intact) return false;
    const evaluate = (): Truth => {
      const truth = this.truthOf(rule, this.start);
      return truth === YES ? this.requirementsAt(this.start) : truth;
    };
    let truth = evaluate();
    if (truth === UNKNOWN && this.scope?.goals.isOutdated) truth = this.scope.goals.settle(evaluate);
    if (truth === UNKNOWN && this.wentTooDeep) throw pastLimit(`${LIMITS.relationDepth} levels`);
    return truth === YES;
  }

  /** Whether the principal is one of those holders. */
  isAmong({ rule, resource }: Share): boolean {
    return this.currentScope().goals.settle(() => this.truthElsewhere(rule, resource)) === YES;
  }

  /** Whether the subject's grants give the principal access, rather than only count against them. */
  isSure(subject: SubjectKey): boolean {
    const { principal, excludeEveryone, facts } = this.question;
    if (!excludeEveryone && !facts) return true;
    this.sureSubjects ??= sureSubjectsOf(
      this.world,
      principalKey(principal),
      this.now,
      Boolean(excludeEveryone),
    );
    return this.sureSubjects.has(subject);
  }

  placeOf(key: ResourceKey): Place {
    this.places ??= new Map([[this.start.key, this.start]]);
    const place = this.places.get(key) ?? { key, path: pathOf(this.world, key), judge: undefined };
    this.places.set(key, place);
    return place;
  }

  /** What the check sends about its resource says nothing of another. */
  judgeAt(place: Place): Judge {
    if (place.judge) return place.judge;
    const { question } = this;
    const elsewhere = {
      resource: idOf(place.key),
      type: undefined,
      judge: undefined,
      properties: { ...question.properties, resource: null },
    };
    return (place.judge = judgeOf(
      this.world,
      place === this.start ? question : { ...question, ...elsewhere },
      this.now,
    ));
  }

  protected truthOf(rule: Rule, place: Place): Truth {
    switch (rule.kind) {
      case 'granted':
        return this.holds(rule, place);
      case 'role':
      case 'verb':
        return this.goal(rule, place);
      case 'link':
        return this.isLinked(rule.name, place);
      case 'of':
        return this.follow(rule.name, rule.operands[0], place);
      case 'or':
        return some(rule.operands, (operand) => this.truthOf(operand, place));
      case 'and':
        return every(rule.operands, (operand) => this.truthOf(operand, place));
      case 'but not':
        return every(rule.operands.entries(), ([index, operand]) =>
          index === 0 ? this.truthOf(operand, place) : not(this.truthOf(operand, place)),
        );
    }
  }

  /** A block, a broken path or an unmet requirement takes away what is held there. It must not also lift an exclusion. */
  protected truthElsewhere(rule: Rule, key: ResourceKey): Truth {
    this.step();
    const place = this.placeOf(key);
    const truth = this.truthOf(rule, place);
    if (place.path.isTooDeep) return UNKNOWN;
    if (truth !== YES) return truth;
    return place.path.intact && !this.isBlocked(place) && this.requirementsAt(place) === YES ? YES : UNKNOWN;
  }

  protected requirementOf(tenant: ResourceKey, rule: Rule): Truth {
    const outer = this.currentScope();
    const known = outer.exempt.includes(tenant) ? YES : outer.requirements.get(tenant);
    if (known !== undefined) return known;
    const truth = this.deeper(() => {
      const { goals } = (this.scope = scopeWithout([...outer.exempt, tenant]));
      return goals.settle(() => this.truthOf(rule, this.placeOf(tenant)));
    });
    this.scope = outer;
    outer.requirements.set(tenant, truth);
    return truth;
  }

  private requirementsAt({ path }: Place): Truth {
    const { requirements } = this.policy;
    if (requirements.size === 0) return YES;
    return every(path.steps, ([key, record]) => {
      const rule = requirements.get(
        record.type ?? (key === this.start.key ? this.question.type : undefined) ?? '',
      );
      return rule ? this.requirementOf(key, rule) : YES;
    });
  }

  /** Every cycle passes through a verb or a role, so it is enough to remember those. */
  private goal(rule: Holding | Verb, place: Place): Truth {
    const { goals } = this.currentScope();
    const name = `${rule.kind}\t${rule.name}\t${place.key}`;
    const evaluate = (): Truth => {
      if (rule.kind !== 'verb') return this.holds(rule, place);
      const definition = this.policy.rules.get(rule.name);
      return definition ? this.truthOf(definition, place) : UNKNOWN;
    };
    return goals.recall(name) ?? this.deeper(() => goals.pursue(name, evaluate));
  }

  private deeper(evaluate: () => Truth): Truth {
    this.step();
    const isTooDeep = this.depth === LIMITS.relationDepth;
    this.wentTooDeep ||= isTooDeep;
    this.depth++;
    const truth = isTooDeep ? UNKNOWN : evaluate();
    this.depth--;
    return truth;
  }

  private holds(holding: Holding, place: Place): Truth {
    const { reach } = place.path;
    let truth: Truth = NO;
    for (const [subject, record] of this.subjects) {
      if (record.held?.grants.size === 0) continue;
      for (const on of reach.keys()) {
        const held = heldOn(this.world, record, on).grants.get(on);
        if (!held) continue;
        const given = some(held, (grant) => this.gives(grant, on, holding, place));
        if (given === YES && this.isSure(subject)) return YES;
        truth = or(truth, and(given, UNKNOWN));
      }
    }
    for (const [on, resource] of reach) {
      if (resource.shares.length === 0) continue;
      truth = or(
        truth,
        some(resource.shares, (share) => this.isSharedBy(share, on, holding, place)),
      );
      if (truth === YES) break;
    }
    const mayBeBanned = truth === NO && holding.kind === 'role' && this.policy.bans.roles.has(holding.name);
    return mayBeBanned ? and(this.wasBanned(holding, place), UNKNOWN) : truth;
  }

  /** A ban counts wherever a block would: past `inherit: false`, and after what ends grants in bulk. */
  private wasBanned(ban: Holding, place: Place): Truth {
    return some(place.path.steps, ([on, resource]) => {
      const held = [...this.subjects.values()].flatMap((subject) =>
        grantsOn(heldOn(this.world, subject, on), on, true),
      );
      return or(
        some(held, (grant) => this.gives(grant, on, ban, place, true)),
        some(resource.shares, (share) => this.isSharedBy(share, on, ban, place, true)),
      );
    });
  }

  private isSharedBy(share: Share, on: ResourceKey, holding: Holding, place: Place, asBan = false): Truth {
    this.step();
    const held = heldOn(this.world, this.world(share.subject), on);
    const given = some(grantsOn(held, on, asBan), (grant) => {
      const truth = this.gives(grant, on, holding, place, asBan);
      return truth === NO || hasOutlivedHolders(this.world, grant, share) ? NO : truth;
    });
    if (given === NO) return NO;
    return and(share.isDoubted ? UNKNOWN : given, this.truthElsewhere(share.rule, share.resource));
  }

  private gives(grant: Grant, on: ResourceKey, holding: Holding, place: Place, asBan = false): Truth {
    if (!isCurrent(grant.validity, this.now)) return NO;
    const role = roleGranted(this.world, grant, on, place.path);
    const terms = role && termsFor(this.world, role, holding);
    if (!terms) return NO;
    if (asBan ? grant.stamp <= this.world(on).deletedAt : isCutOff(this.world, grant, on)) return NO;
    // No rule may lead a customer's role to a verb that the policy keeps from them.
    const isBarred = role.definition !== undefined && this.policy.reserved.has(this.question.verb);
    const truth = and(this.areMet(terms, place), isBarred ? UNKNOWN : YES);
    return truth === NO ? NO : and(truth, this.isValid(grant.validity, place));
  }

  private follow(name: string, rule: Rule, place: Place): Truth {
    const record = place.path.steps.get(place.key) as ResourceRecord;
    if (name === PARENT) {
      return some(liveParentsOf(this.world, record), ({ key, inherit }) =>
        and(inherit ? YES : UNKNOWN, this.truthElsewhere(rule, key)),
      );
    }
    return some(record.links.get(name) ?? [], ([to, links]) => {
      this.step();
      const truth = some(links, (link) => this.counts(link, to, place));
      return truth === NO ? NO : and(truth, this.truthElsewhere(rule, to));
    });
  }

  /** A link to a person works as a grant does, so what ends their grants there keeps it from giving too. */
  private isLinked(name: string, place: Place): Truth {
    const { steps } = place.path;
    const { principal } = this.question;
    const [record, to] = [steps.get(place.key) as ResourceRecord, resourceKey(principal)];
    const person = this.world(principalKey(principal));
    return some(record.links.get(name)?.get(to) ?? [], (link) => {
      const isRevoked = isRevokedOn(this.world, person, place.path, link.stamp);
      return and(this.counts(link, to, place), isRevoked ? UNKNOWN : YES);
    });
  }

  private counts({ validity, stamp, isDoubted }: Link, to: ResourceKey, place: Place): Truth {
    if (!isCurrent(validity, this.now) || stamp <= this.world(to).deletedAt) return NO;
    return and(this.isValid(validity, place), isDoubted ? UNKNOWN : YES);
  }

  private areMet(terms: Terms, place: Place): Truth {
    return terms === 'always'
      ? YES
      : some(terms, (condition) => truthOfVerdict(this.judgeAt(place)(condition)));
  }

  private isValid({ condition }: Validity, place: Place): Truth {
    if (!condition) return YES;
    this.step();
    return truthOfVerdict(verdictOnUse(this.world, this.judgeAt(place), condition));
  }

  private currentScope(): Scope {
    return (this.scope ??= scopeWithout([]));
  }

  private step(): void {
    this.policy.compiler.charge(STEP_PRICE);
    if (++this.steps > LIMITS.relationSteps) throw pastLimit(`${LIMITS.relationSteps} steps`);
  }
}

/** A resource or a customer's role that is deleted and made again has other holders. */
export function hasOutlivedHolders(
  world: World,
  { stamp }: Pick<Grant, 'stamp'>,
  { rule, resource }: Share,
): boolean {
  return (
    stamp <= world(resource).deletedAt ||
    (rule.kind === 'role' && hasLostRole(world, { role: rule.name, stamp }, () => pathOf(world, resource)))
  );
}

function scopeWithout(exempt: readonly ResourceKey[]): Scope {
  return { goals: new Goals(), exempt, requirements: new Map() };
}

function pastLimit(limit: string): SaysoError {
  return new SaysoError(
    'too_large',
    `the answer lies past the limit of ${limit} of rules, links and grants to holders`,
  );
}
