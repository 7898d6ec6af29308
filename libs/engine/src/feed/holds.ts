import { quote } from '#api';
import type { Delegation, Hold } from '#core';
import { aliasOf, isPseudonym } from '../pseudonyms/eraser.js';

/** Whom one question is about. Without a principal, it is about any. */
export interface Parties {
  readonly principal?: string;
  readonly delegation?: Pick<Delegation, 'actor' | 'priorActors'> | null;
}

const REMEDY = 'see "sayso dead-letters list"';

export function holdOnAll(holds: readonly Hold[] = []): string | undefined {
  return holds.some(({ principal }) => principal === null)
    ? `a refused record may take access from anyone; ${REMEDY}`
    : undefined;
}

/** The first of the questions that is about someone held, as its principal or as an agent. */
export function holdAmong(
  holds: readonly Hold[] | undefined,
  questions: readonly (Parties | undefined)[],
): { index?: number; problem: string } | undefined {
  if (!holds) return undefined;
  const onAll = holdOnAll(holds);
  if (onAll) return { problem: onAll };
  const held = new Set(holds.map(({ principal }) => principal));
  // A record about someone who was erased holds their pseudonym, and checks go on naming the id.
  const hasPseudonyms = holds.some(({ principal }) => isPseudonym(String(principal)));
  for (const [index, question] of questions.entries()) {
    if (!question) continue;
    const { principal, delegation } = question;
    if (principal === undefined)
      return { index, problem: `a refused record may take access away; ${REMEDY}` };
    const party = [principal, delegation?.actor, ...(delegation?.priorActors ?? [])].find(
      (id) => id !== undefined && (held.has(id) || (hasPseudonyms && held.has(aliasOf(id).pseudonym))),
    );
    if (party) return { index, problem: `a refused record may take access from ${quote(party)}; ${REMEDY}` };
  }
  return undefined;
}
