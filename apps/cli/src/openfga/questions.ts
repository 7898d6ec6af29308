/** OpenFGA's three questions, put to an engine in memory that holds the translation. */
import { type JsonObject, LIMITS, type PageAnswer, type PolicyDocument, SaysoError } from '#api';
import { createEngine } from '#embedded';
import type { Engine } from '#engine';
import { MemoryStore } from '#store/memory';
import type { CheckFailure } from '../test-report.js';
import { batchesOf } from '../transfer/batches.js';
import { blame, type Line } from '../transfer/line.js';
import { type Model, partsOf, type Relation, relationsOf } from './model.js';
import { type Entity, verbOf } from './names.js';
import { inRule, policyOf } from './policy.js';
import { FileError } from './text.js';
import type { Item } from './tuple-files.js';
import { eventsOf, objectIn, registrationOf, relationIn, userIn } from './tuples.js';

export interface Filter {
  readonly type: string;
  readonly relation?: string | null | undefined;
}

export interface Question {
  readonly relation: string;
  readonly context?: JsonObject | null | undefined;
}

export interface CheckQuestion extends Question {
  readonly user: string;
  readonly object: string;
}

export interface Users {
  readonly users: string[];
  /** Allowed too, but whether OpenFGA names them depends on the way that it takes through the model. */
  readonly optional: string[];
}

const CLOCK = { now: Date.now };

/**
 * A userset is no principal. To ask about `group:eng#member`, a made-up principal is given, for that question alone,
 * the probe role `group#member` on `group:eng`, which stands for the relation there whatever its rule says.
 */
const probeOf = ({ type, name }: Pick<Relation, 'type' | 'name'>): string => `${type}#${name}`;

function withProbes(policy: PolicyDocument, probed: readonly Relation[]): PolicyDocument {
  const [roles, rules] = [{ ...policy.roles }, { ...policy.rules }];
  for (const relation of probed) {
    const verb = verbOf(relation);
    roles[probeOf(relation)] = { verbs: [] };
    rules[verb] = `${inRule(probeOf(relation))} or (${rules[verb] ?? 'granted'})`;
  }
  return { ...policy, roles, rules };
}

export class Questions {
  readonly #engine: Engine;

  private constructor(
    private readonly model: Model,
    private readonly store: MemoryStore,
    /** The objects whose usersets a tuple or a question may be about, by id. */
    private readonly objects: Map<string, Entity>,
  ) {
    this.#engine = createEngine(CLOCK, store);
  }

  /** `usersets` are the kinds of userset that will be asked about. */
  static async about(model: Model, usersets: readonly Filter[]): Promise<Questions> {
    const probed = relationsOf(model).filter(({ type, name }) =>
      usersets.some((each) => each.type === type && each.relation === name),
    );
    const questions = new Questions(model, new MemoryStore(CLOCK), new Map());
    const { policies, access } = questions.#engine;
    await policies.replace(access.adminKey, JSON.stringify(withProbes(policyOf(model), probed)), undefined);
    return questions;
  }

  /** A copy that also has these tuples. */
  async given(items: AsyncIterable<Item>): Promise<Questions> {
    const copy = new Questions(this.model, new MemoryStore(CLOCK, this.store), new Map(this.objects));
    for await (const { lines } of batchesOf(eventsOf(items, this.model))) await copy.#apply(lines);
    return copy;
  }

  async check(question: CheckQuestion): Promise<boolean> {
    return (await this.#engine.checks.one(this.#engine.access.adminKey, this.#checkOf(question))).allowed;
  }

  async explain(question: CheckQuestion): Promise<Omit<CheckFailure, 'line'>> {
    const check = this.#checkOf(question);
    const explanation = await this.#engine.explanations.explain(this.#engine.access.adminKey, check);
    return {
      expected: { principal: question.user, verb: check.verb, resource: check.resource },
      explanation,
    };
  }

  async objectsOf({
    user,
    type,
    relation,
    context,
  }: Question & { user: string; type: string }): Promise<string[]> {
    const { lists, writer, access } = this.#engine;
    const verb = verbOf(relationIn(this.model, type, relation));
    const subject = userIn(this.model, user);
    // A userset has its own relation on its object, even if no tuple has registered that.
    if (subject.relation) await writer.send(access.adminKey, registrationOf(subject));
    return all((page) =>
      lists.resourcePage(access.adminKey, { ...askerOf(subject), verb, type, context, ...page }),
    );
  }

  async usersOf({ filter, ...question }: Question & { object: string; filter: Filter }): Promise<Users> {
    const { type, relation } = filter;
    const wildcard = `${type}:*`;
    const isOpen = await this.check({ ...question, user: wildcard });
    if (relation) {
      relationIn(this.model, type, relation);
      const object = objectIn(this.model, question.object);
      const users: string[] = [];
      for (const { id, type: itsType } of new Map(this.objects).set(object.id, object).values()) {
        const user = `${id}#${relation}`;
        if (itsType === type && (await this.check({ ...question, user }))) users.push(user);
      }
      return { users, optional: isOpen ? [wildcard] : [] };
    }
    const { lists, access } = this.#engine;
    const { verb, resource, context } = this.#checkOf({ ...question, user: wildcard });
    const list = async (excludeEveryone: boolean): Promise<string[]> =>
      (
        await all((page) =>
          lists.principalPage(access.adminKey, { verb, resource, context, excludeEveryone, ...page }),
        )
      ).filter((id) => id.startsWith(`${type}:`));
    const allowed = await list(false);
    if (!isOpen) return { users: allowed, optional: [] };
    const named = new Set(await list(true));
    const isUnion = relationsOf(this.model).every(({ rewrite }) =>
      partsOf(rewrite).every(({ intersection, difference }) => !intersection && !difference),
    );
    return {
      users: [wildcard, ...allowed.filter((id) => named.has(id))],
      optional: isUnion ? [] : allowed,
    };
  }

  #checkOf({
    user,
    relation,
    object,
    context,
  }: CheckQuestion): JsonObject & { verb: string; resource: string } {
    const verb = verbOf(relationIn(this.model, objectIn(this.model, object).type, relation));
    return { ...askerOf(userIn(this.model, user)), verb, resource: object, context };
  }

  async #apply(lines: readonly Line[]): Promise<void> {
    const events = lines.map(
      ({ text }) =>
        JSON.parse(text) as { data: { resource: string; to?: string; holders?: { resource: string } } },
    );
    try {
      await this.#engine.writer.send(this.#engine.access.adminKey, events);
    } catch (cause) {
      const line = cause instanceof SaysoError && lines[cause.index ?? -1];
      throw line
        ? new FileError(blame(line, cause.message.replace(/^events\[\d+\]: /, '')), { cause })
        : cause;
    }
    for (const { resource, to, holders } of events.map(({ data }) => data))
      for (const id of [resource, to ?? holders?.resource ?? resource])
        this.objects.set(id, objectIn(this.model, id));
  }
}

function askerOf({ type, id, relation }: Entity): JsonObject {
  if (!relation) return { principal: id };
  // No type's wildcard covers this id.
  const principal = '#userset';
  const data = { principal, role: probeOf({ type, name: relation }), resource: id };
  return { principal, facts: [{ type: 'role.granted', data }] };
}

async function all(
  pageAt: (paging: { limit: number; cursor?: string }) => Promise<PageAnswer>,
): Promise<string[]> {
  const items: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await pageAt({ limit: LIMITS.listPage, cursor });
    items.push(...page.items);
    ({ cursor } = page);
  } while (cursor);
  return items;
}
