import type { Explanation } from '../wire.js';

/** It holds no header, so it is fit for a log. */
export interface Disagreement {
  /** The method and path, if the request has them. */
  readonly route: string;
  /** What your own check said. Enforcing would have done the opposite. */
  readonly wasAllowed: boolean;
  /** Sayso's reason, or the code of the guard's own refusal, such as `invalid_token`. */
  readonly reason: string;
  /** Absent, as is the rest, if the guard would have refused before it asked Sayso. */
  readonly principal?: string;
  readonly actor?: string;
  readonly verb?: string;
  readonly resource?: string;
  /** As things stood a moment later. A search has none. */
  readonly explanation?: Explanation;
}
