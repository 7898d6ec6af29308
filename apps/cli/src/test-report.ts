/** What `sayso test` finds, in a file of either kind. */
import type { ExplanationAnswer } from '#api';

export interface CheckFailure {
  readonly line: number;
  readonly expected: {
    readonly principal: string;
    readonly verb: string;
    readonly resource: string;
    readonly allowed?: boolean | undefined;
    readonly reason?: string | undefined;
  };
  readonly explanation: Omit<ExplanationAnswer, 'revision'>;
}

/** A list that differs, or a question that has no answer. */
export interface OtherFailure {
  readonly line: number;
  readonly question: string;
  readonly problems: string[];
}

export type Failure = CheckFailure | OtherFailure;

export interface Outcome {
  readonly name: string;
  readonly checks: number;
  readonly failures: Failure[];
}

export interface Report {
  readonly file: string;
  readonly warnings: string[];
  readonly tests: Outcome[];
}
