import { hash } from 'node:crypto';
import { canonicalJson, isJsonObject, type JsonObject, PARENT, type Statement } from '#api';
import {
  type Alias,
  type Basis,
  canExpire,
  type Circumstances,
  type DecidedIds,
  type Delegation,
  type Fact,
  isAddress,
  principalKey,
  PSEUDONYM_PREFIX,
  resourceKey,
  statedIn,
  valueOf,
} from '#core';

/** This is a stored format. It has no secret in it, so that an erasure holds in any store that an export reaches. */
export function aliasOf(id: string): Alias {
  return { id, pseudonym: `${PSEUDONYM_PREFIX}${hash('sha256', `sayso erasure\n${id}`).slice(0, 32)}` };
}

export const isPseudonym = (id: string): boolean => /^erased_[0-9a-f]{32}$/.test(id);

/** What an event's identity is remembered as once anyone has been erased, since it may contain their id. A stored format. */
export const concealed = (identity: string): string => hash('sha256', identity, 'base64');

export interface Erasure extends Alias {
  /** Whether links that name the id mean the person. */
  readonly inLinks: boolean;
}

export interface PendingErasure extends Erasure {
  /** Of its commit. The id may be in use again in what is newer. The time is in milliseconds. */
  readonly revision: number;
  readonly time: number;
}

export type Erasers = readonly Eraser<PendingErasure>[];

/** Rewrites what was stored at a revision, by each erasure that came no earlier. */
export function erasedFrom<Value>(
  value: Value,
  revision: number,
  erasers: Erasers,
  rewrite: (value: Value, eraser: Eraser) => Value,
): Value {
  return erasers.reduce(
    (each, eraser) => (revision <= eraser.erasure.revision ? rewrite(each, eraser) : each),
    value,
  );
}

/** Whom a question is about, and what it sends. */
export interface Naming extends Circumstances {
  readonly principal?: string;
  readonly delegation?: Delegation | null;
}

type Happening = Statement & { readonly data: JsonObject; readonly id?: string | undefined };

const LETTER = String.raw`\p{L}\p{N}`;

/**
 * Puts one person's pseudonym in place of their id: in each field that names a principal; in free text, unless the
 * id is a plain word or number; and in values that conditions may read, if it is an address. Other ids never change.
 */
export class Eraser<Of extends Erasure = Erasure> {
  private readonly word: RegExp;
  private readonly part: RegExp;
  private readonly isDistinct: boolean;

  constructor(readonly erasure: Of) {
    const { id } = erasure;
    const literal = id.replace(/[\\^$.*+?()[\]{}|/]/g, String.raw`\$&`);
    this.word = new RegExp(`(?<![${LETTER}_.+@-])${literal}(?![${LETTER}_@-]|\\.[${LETTER}])`, 'gu');
    this.part = new RegExp(`(?<![${LETTER}])${literal}(?![${LETTER}])`, 'gu');
    this.isDistinct = /\p{L}/u.test(id) && /[^\p{L}\s]/u.test(id);
  }

  readonly name = <Id>(id: Id): Id | string => (id === this.erasure.id ? this.erasure.pseudonym : id);

  key<Key extends string>(key: Key): Key {
    const { id, pseudonym, inLinks } = this.erasure;
    if (key === principalKey(id)) return principalKey(pseudonym) as Key;
    return inLinks && key === resourceKey(id) ? (resourceKey(pseudonym) as Key) : key;
  }

  text<Text extends string | null | undefined>(text: Text): Text {
    return (this.isDistinct ? (text?.replace(this.word, this.erasure.pseudonym) ?? text) : text) as Text;
  }

  /** Senders make these up of parts, as in `offboard-ann@example.com`. */
  eventId<Text extends string | null | undefined>(text: Text): Text {
    return (this.isDistinct ? (text?.replace(this.part, this.erasure.pseudonym) ?? text) : text) as Text;
  }

  identity(identity: string): string {
    // Only an event's has a source, and a line break after it.
    return identity.indexOf('\n') > 0 && identity.includes(this.erasure.id) ? concealed(identity) : identity;
  }

  values<Value>(value: Value): Value {
    return isAddress(this.erasure.id) ? (this.texts(value) as Value) : value;
  }

  /** In JSON that nothing is decided on. */
  texts(value: unknown): unknown {
    if (typeof value === 'string') return this.text(value);
    if (Array.isArray(value)) return value.map((item) => this.texts(item));
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([field, inner]) => [this.text(field), this.texts(inner)]),
    );
  }

  statement<Said extends Statement>(said: Said): Said {
    return { ...said, by: this.text(this.name(said.by)), reason: this.text(said.reason) };
  }

  /** Of an event, or of another entry of history. */
  data<Data extends JsonObject>(data: Data): Data {
    const isLink = this.erasure.inLinks && data.link !== undefined && data.link !== PARENT;
    const erase = (field: string, value: unknown): unknown => {
      if (field === 'principal' || field === 'actor' || (isLink && (field === 'resource' || field === 'to')))
        return this.name(value);
      if (field === 'properties' && data.principal === this.erasure.id) return {};
      if (field === 'refusal') return this.texts(value);
      return field === 'properties' || field === 'condition' ? this.values(value) : value;
    };
    return Object.fromEntries(
      Object.entries(data).map(([field, value]) => [field, erase(field, value)]),
    ) as Data;
  }

  happening<Each extends Happening>(each: Each): Each {
    return { ...this.statement(each), data: this.data(each.data), id: this.eventId(each.id) };
  }

  /** All but its owner and target. */
  fact<Each extends Pick<Fact, 'kind' | 'qualifier' | 'value' | 'eventId' | 'author'>>(fact: Each): Each {
    const { kind, qualifier, eventId, author } = fact;
    const [first, ...rest] = qualifier.split('\t');
    const isOfAgent = kind === 'agentBlock' || kind === 'start' || kind === 'limits';
    return {
      ...fact,
      qualifier: isOfAgent ? [this.name(first), ...rest].join('\t') : qualifier,
      value: this.valueOf(fact as unknown as Fact),
      eventId: this.eventId(eventId),
      author: author && this.statement(author),
    };
  }

  question<Question extends Naming>(question: Question): Question {
    const { principal, delegation, context, properties, facts } = question;
    return {
      ...question,
      principal: this.name(principal),
      delegation: delegation && {
        ...delegation,
        actor: this.name(delegation.actor),
        priorActors: delegation.priorActors?.map(this.name),
        budgetOf: this.name(delegation.budgetOf),
      },
      context: this.values(context),
      properties: this.values(properties),
      facts: facts?.map((fact) => ({ ...fact, data: this.data(fact.data) })),
    };
  }

  auditEntry<Entry extends DecidedIds & { basis: string | null }>(entry: Entry): Entry {
    const { principal, actor, priorActors, resource, basis } = entry;
    return {
      ...entry,
      principal: this.name(principal),
      actor: this.name(actor),
      priorActors: priorActors.map(this.name),
      resource: this.erasure.inLinks ? this.name(resource) : resource,
      basis: basis && JSON.stringify(this.basis(JSON.parse(basis) as Basis, principal === this.erasure.id)),
    };
  }

  private basis(basis: Basis, isOwn: boolean): Basis {
    const { properties, ...rest } = this.question(basis);
    const kept = isOwn && properties ? { ...properties, principal: undefined } : properties;
    return { ...rest, properties: kept, outcomes: this.values(basis.outcomes) };
  }

  private valueOf(fact: Fact): string | null {
    const { kind, value } = fact;
    if (value === null || !isAddress(this.erasure.id)) return value;
    if (kind === 'properties') return canonicalJson(this.values(JSON.parse(value)));
    if (!canExpire(fact)) return value;
    const { condition, ...period } = statedIn(value);
    return valueOf({ ...period, condition: this.values(condition) });
  }
}
