import { basisOf, type DecidedIds, type Intent, type Question, type World } from '#core';
import type { EngineSettings } from '../ports/settings.js';

/** What an audit entry keeps of a check, before that is decided. It is plain JSON. */
export interface Grounds extends DecidedIds {
  /** A `Basis`, as JSON. */
  readonly basis: string;
  /** In milliseconds. */
  readonly now: number;
  readonly recheck: boolean;
  readonly look: boolean;
}

/** Undefined if no decision on this check belongs in the log. */
export function groundsOf(
  world: World,
  check: Intent & Partial<Question>,
  now: number,
  { audit, auditOmit }: Pick<EngineSettings, 'audit' | 'auditOmit'>,
): Grounds | undefined {
  const { principal, verb, resource, delegation, recheck } = check;
  if (delegation ? audit === 'none' : audit !== 'all') return undefined;
  return {
    principal,
    actor: delegation?.actor ?? null,
    priorActors: delegation?.priorActors ?? [],
    run: delegation?.run ?? null,
    verb,
    resource: resource ?? null,
    basis: JSON.stringify(basisOf(world, check, now, auditOmit ?? [])),
    now,
    recheck: recheck ?? false,
    look: delegation?.look ?? false,
  };
}
