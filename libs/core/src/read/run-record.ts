import type { TaskLimit } from '#api';
import { EXPIRED } from '../facts/fact.js';
import { idOf, type ResourceKey, resourceKey } from '../facts/keys.js';
import { validityOf } from '../facts/validity.js';
import type { BareFact } from './bare-fact.js';

/** The limits of one start: by verb, the resources on and below which it may be used. */
export type Limits = ReadonlyMap<string, ReadonlySet<ResourceKey>>;

export interface RunRecord {
  readonly stopped: boolean;
  /** In milliseconds. */
  readonly expiresAt: number;
  /** Undefined unless it was started, and has not been stopped. */
  readonly principal: string | undefined;
  readonly actors: readonly string[];
  /** A call must fall within each. */
  readonly limits: readonly Limits[];
  /** The verbs that it has used, of those that an approval rule names in `after`. */
  readonly used: readonly string[];
}

export interface TokenRecord {
  /** Those that it is bound to. */
  readonly runs: readonly string[];
}

export function buildRun(facts: readonly BareFact[]): RunRecord {
  const live = facts.filter(({ value }) => value !== null);
  const starts = live.filter((fact) => fact.kind === 'start');
  const stop = live.find((fact) => fact.kind === 'stop');
  const expiries = starts.map(({ value }) => validityOf(String(value)).expiresAt);
  return {
    stopped: stop !== undefined && stop.value !== EXPIRED,
    expiresAt: stop ? -Infinity : Math.min(...expiries),
    principal: starts[0] && idOf(starts[0].target),
    actors: starts.map(({ qualifier }) => qualifier),
    limits: live.flatMap(({ kind, value }) => (kind === 'limits' ? limitsOf(String(value)) : [])),
    used: live.flatMap(({ kind, qualifier }) => (kind === 'use' ? qualifier : [])),
  };
}

export function buildToken(facts: readonly BareFact[]): TokenRecord {
  return { runs: facts.flatMap(({ qualifier, value }) => (value === null ? [] : qualifier)) };
}

function limitsOf(json: string): Limits {
  const limits = new Map<string, Set<ResourceKey>>();
  for (const { verbs, resource } of JSON.parse(json) as TaskLimit[])
    for (const verb of verbs)
      limits.set(verb, (limits.get(verb) ?? new Set<ResourceKey>()).add(resourceKey(resource)));
  return limits;
}
