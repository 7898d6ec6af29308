/** What OpenFGA's names are called in the translated policy. With its type in it, no name means two things. */
import type { Relation, Restriction } from './model.js';

type Named = Pick<Relation, 'type' | 'name'>;

/** Also the name of the role, if tuples may state the relation. */
export const verbOf = ({ type, name }: Named): string => `${type}:${name}`;

export const linkOf = ({ type, name }: Named): string => `${type}.${name}`;

/** As the DSL writes it. For a wildcard, this also names the condition that keeps it to its type. */
export function spell({ type, relation, wildcard, condition }: Restriction): string {
  return `${type}${wildcard ? ':*' : ''}${relation ? `#${relation}` : ''}${condition ? ` with ${condition}` : ''}`;
}

export interface Entity {
  readonly type: string;
  /** With its type, and without a relation. */
  readonly id: string;
  readonly relation: string | undefined;
  readonly isWildcard: boolean;
}

const ENTITY = /^(([^:#\s]+):([^:#\s]+))(?:#([^:#\s]+))?$/;

/** `doc:1`, `user:*` or `group:eng#member`. Undefined for anything else. */
export function entityOf(text: string): Entity | undefined {
  const [, id, type = '', own, relation] = ENTITY.exec(text) ?? [];
  const isWildcard = own === '*';
  return id === undefined || (isWildcard && relation) ? undefined : { type, id, relation, isWildcard };
}
