/**
 * With relations, a resource need not give what its parent does, so the checks are made. Two things keep them few:
 * sibling leaves that nothing tells apart are checked once, and a person only where their own facts can lead.
 */
import { canonicalJson, chunksOf, compareBytewise, LIMITS } from '#api';
import {
  EVERYONE,
  EVERYTHING,
  idOf,
  isHoldersKey,
  isPrincipalKey,
  type PrincipalKey,
  principalKey,
  type ResourceKey,
  resourceKey,
  type SubjectKey,
} from '../facts/keys.js';
import { branchesDownstreamOf, namedAmong, personsLinkedBy, sourcesOf } from '../lists/graph.js';
import { append } from '../read/bare-fact.js';
import { decide } from '../read/decide.js';
import type { World } from '../read/records.js';
import { leavesTree } from '../read/relations-record.js';
import { grantStands, rolesGiving } from '../read/roles.js';
import { leadsTo } from '../rules/dependencies.js';
import { Kinds } from './kinds.js';
import type { Person } from './people.js';
import type { Reach } from './reach.js';
import type { Survey } from './survey.js';
import type { Change } from './tally.js';
import { type Both, onBoth, refuseOver, type Worlds } from './worlds.js';

/** The resources that one is checked for. They are reported as lying on or below `resource`. */
interface Cohort {
  readonly resource: ResourceKey;
  size: number;
}

export function hasRelations(worlds: Worlds): Promise<boolean> {
  return worlds.read((both) =>
    both.some((world) => {
      const { rules, requires, conditions } = world('policy').document;
      return (rules ?? requires ?? conditions) !== undefined || leavesTree(world('relations'));
    }),
  );
}

export class GraphSurvey implements Survey {
  readonly subjects: Set<SubjectKey>;
  readonly exposed = new Set<ResourceKey>();
  /** By the resource that stands for each. */
  private readonly cohorts = new Map<ResourceKey, Cohort>();
  /** What a resource leads to, on the way to those. */
  private readonly dependents = new Map<ResourceKey, ResourceKey[]>();
  private readonly linked = new Set<PrincipalKey>();
  /** The policy's roles that lead to no verb, before or after, such as one that is only required. */
  private idle = new Set<string>();
  private readonly verbs: readonly string[];
  private checks = 0;

  private constructor(
    private readonly worlds: Worlds,
    { subjects }: Reach,
    private readonly now: number,
  ) {
    this.subjects = new Set(subjects);
    this.verbs = [...new Set(worlds.policies.flatMap(({ verbs }) => [...verbs]))];
  }

  static async of(worlds: Worlds, reach: Reach, now: number): Promise<GraphSurvey> {
    const survey = new GraphSurvey(worlds, reach, now);
    const [before, after] = onBoth(worlds.policies, ({ document }) => canonicalJson(document));
    // What is granted to holders may be anyone's, and a link may point to a principal.
    const isForAnyone = before !== after || reach.reshaped.size > 0 || [...reach.subjects].some(isHoldersKey);
    const persons = [...reach.subjects].filter(isPrincipalKey).map((key) => resourceKey(idOf(key)));
    await survey.findCohorts(before === after ? [...reach.tops, ...persons] : [EVERYTHING]);
    await survey.findSources(isForAnyone);
    return survey;
  }

  isLinked(principal: string): boolean {
    return this.linked.has(principalKey(principal));
  }

  async changesOf(people: readonly Person[]): Promise<[Person, Both<Change[]>][]> {
    const changes: [Person, Both<Change[]>][] = [];
    for (const person of people) {
      const reached = this.reachedBy(person);
      refuseOver(LIMITS.previewChecks, (this.checks += 2 * reached.length * this.verbs.length), 'checks');
      const sides = [new Map<ResourceKey, Change>(), new Map<ResourceKey, Change>()] as const;
      for (const some of chunksOf(reached, Math.ceil(1000 / this.verbs.length))) {
        const differences = await this.worlds.each(some, (both, key) =>
          this.differencesAt(both, key, person),
        );
        for (const { cohort, verb, side } of differences) {
          const { counts } = sides[side].get(cohort.resource) ?? { counts: new Map<string, number>() };
          counts.set(verb, (counts.get(verb) ?? 0) + cohort.size);
          sides[side].set(cohort.resource, { resource: idOf(cohort.resource), counts });
        }
      }
      changes.push([person, onBoth(sides, (side) => [...side.values()])]);
    }
    return changes;
  }

  private differencesAt(
    both: Both<World>,
    key: ResourceKey,
    person: Person,
  ): { cohort: Cohort; verb: string; side: 0 | 1 }[] {
    const { now } = this;
    // One that is not registered counts only for those who hold a grant on it.
    const isCounted = onBoth(
      both,
      (world, side) =>
        key === EVERYTHING ||
        world(key).registered ||
        person.subjects[side].some(({ held: { grants } }) =>
          grants.get(key)?.some((grant) => grantStands(world, grant, key, now)),
        ),
    );
    const cohort = this.cohorts.get(key) ?? { resource: key, size: 1 };
    return (isCounted.includes(true) ? this.verbs : []).flatMap((verb) => {
      const [was, is] = onBoth(
        both,
        (world) => decide(world, { principal: person.id, verb, resource: idOf(key) }, now).allowed,
      );
      return was === is ? [] : { cohort, verb, side: was ? 0 : 1 };
    });
  }

  private reachedBy({ id, subjects }: Person): ResourceKey[] {
    const grants = subjects.flat().flatMap((subject) => [...subject.held.grants]);
    const held = new Set(
      grants.flatMap(([on, some]) => (some.every(({ role }) => this.idle.has(role)) ? [] : on)),
    );
    const reached = new Set([...held, ...(this.isLinked(id) ? [resourceKey(id)] : [])]);
    for (const key of reached) for (const dependent of this.dependents.get(key) ?? []) reached.add(dependent);
    // No index has a resource that was only granted.
    const isWanted = (key: ResourceKey): boolean =>
      this.cohorts.has(key) || (held.has(key) && this.cohorts.has(EVERYTHING));
    return [...reached].filter(isWanted).sort(compareBytewise);
  }

  /** The tops, and all that depends on them. */
  private async findCohorts(tops: readonly ResourceKey[]): Promise<void> {
    const { view, policies } = this.worlds;
    const links = new Set(policies.flatMap((policy) => [...policy.links]));
    const branches = await branchesDownstreamOf(view, tops, links, LIMITS.previewNodes);
    refuseOver(LIMITS.previewNodes, branches?.length ?? Infinity, 'resources that others depend on');
    const add = (key: ResourceKey, cohort = { resource: key, size: 1 }): Cohort => {
      refuseOver(LIMITS.previewNodes, this.cohorts.set(key, cohort).size, 'resources');
      return cohort;
    };
    for (const key of [...tops, ...(branches ?? [])]) add(key);

    const kinds = new Kinds(policies);
    for (const some of chunksOf(branches ?? [])) {
      const range = { type: undefined, after: resourceKey(''), limit: LIMITS.previewNodes + 1 };
      for (const key of await view.index.dependents(some, namedAmong(links), range)) add(key);
      const alike = new Map<string, Cohort>();
      const deletions = new Map(
        await this.worlds.each(some, (both, key) => [
          [key, onBoth(both, (world) => world(key).deletedAt)] as const,
        ]),
      );
      for await (const leaf of view.index.leaves(some, {
        properties: kinds.needsProperties,
        relations: true,
      })) {
        await view.pause();
        if (this.cohorts.has(leaf.key) || leaf.isTarget || leaf.isRelated || !leaf.inherits) {
          add(leaf.key);
          continue;
        }
        const isLinked = deletions
          .get(leaf.parent)
          ?.map((deletedAt) => (leaf.linkedAt ?? Infinity) > deletedAt);
        const traits = JSON.stringify([leaf.parent, leaf.type, kinds.traitsOf(leaf.key, leaf), isLinked]);
        const cohort = alike.get(traits) ?? add(leaf.key, { resource: leaf.parent, size: 0 });
        alike.set(traits, cohort);
        cohort.size++;
      }
    }
  }

  /** All that the cohorts depend on. */
  private async findSources(isForAnyone: boolean): Promise<void> {
    const leads = await this.worlds.read((both) =>
      onBoth(both, (world) => leadsTo(world('policy'), world('relations'), this.verbs)),
    );
    const useful = await this.worlds.read((both) =>
      onBoth(both, (world, side) => rolesGiving(world, leads[side].holdings)),
    );
    const [before, after] = this.worlds.policies;
    const isIdle = (role: string): boolean =>
      after.roles.has(role) && !useful.some((roles) => roles.has(role));
    this.idle = new Set([...before.roles.keys()].filter(isIdle));
    const found = new Set(this.cohorts.keys());
    for (let level = [...found]; level.length > 0;) {
      const steps = await this.worlds.each(level, (both, key) => [
        {
          key,
          sources: onBoth(both, (world, side) => sourcesOf(world, key, leads[side].links)).flat(),
          persons: onBoth(both, (world, side) => personsLinkedBy(world, key, leads[side], this.now)).flat(),
        },
      ]);
      for (const { key, sources, persons } of steps) {
        for (const source of new Set(sources)) append(this.dependents, source, key);
        for (const person of persons) this.linked.add(person);
      }
      level = steps.flatMap(({ sources }) => sources).filter((key) => !found.has(key) && found.add(key));
      refuseOver(LIMITS.previewNodes, found.size - this.cohorts.size, 'resources');
    }
    // Such a principal is also affected by what changes for their groups, which `subjects` covers, or for group `*`.
    if (isForAnyone || this.subjects.has(EVERYONE))
      for (const person of this.linked) this.subjects.add(person);
    if (isForAnyone) for (const key of found) this.exposed.add(key);
  }
}
