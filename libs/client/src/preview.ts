import type { EventResult, Provenance } from './answers.js';
import type { SaysoEvent } from './events.js';
import type { Freshness } from './requests.js';

/** Events, a policy or both. */
export interface Proposal extends Freshness {
  events?: readonly SaysoEvent[];
  /** As an object, or as YAML or JSON. */
  policy?: object | string;
  /** The size of each sample, up to 1,000. By default 20. */
  limit?: number;
}

/** One principal gains or loses these verbs on `count` resources, on or below `resource`. */
export interface Shift {
  principal?: string;
  /** In place of `principal`: each one whom no event has named. */
  everyone?: true;
  verbs: string[];
  resource: string;
  count: number;
}

export interface Tally {
  /** Triples of a principal, a verb and a resource. */
  total: number;
  principals: number;
  verbs: { verb: string; total: number }[];
  sample: Shift[];
  /** Whether the sample accounts for the total. */
  complete: boolean;
}

export interface Preview extends Provenance {
  /** What each event's outcome would be. */
  results: EventResult[];
  gained: Tally;
  lost: Tally;
}
