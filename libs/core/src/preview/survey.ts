import type { ResourceKey, SubjectKey } from '../facts/keys.js';
import type { Person } from './people.js';
import type { Change } from './tally.js';
import type { Both } from './worlds.js';

/** The resources that a change reaches, in a form in which to ask what it does to people. */
export interface Survey {
  /** Only these and their members may be affected, */
  readonly subjects: ReadonlySet<SubjectKey>;
  /** and those who hold something on one of these. */
  readonly exposed: ReadonlySet<ResourceKey>;
  /** Whether a link may point to this principal, who is then unlike others of the same groups. */
  isLinked(principal: string): boolean;
  /** Each person's losses and gains. */
  changesOf(people: readonly Person[]): Promise<[Person, Both<Change[]>][]>;
}
