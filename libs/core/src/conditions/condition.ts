import { messageOf } from '#api';
import type { Compiler, Program } from './language.js';
import { pathsIn } from './syntax.js';
import type { Variables } from './variables.js';

/** With a `failure`, the condition could not be evaluated. */
export type Verdict =
  | { readonly holds: true; readonly failure?: undefined }
  | { readonly holds: false; readonly failure?: string };

/** A `when` of the policy. */
export class Condition {
  /** What it reads of `resource`: `[]` for all of it, `['type']`, `['properties', 'owner']` and so on. */
  readonly reads: readonly (readonly string[])[];
  /** What it reads of the values that a check may send, each as its place in the check. */
  readonly readsSent: readonly (readonly string[])[];
  /** The instructions that its regular expressions compile to. */
  readonly patternSize: number;
  private readonly run: Program['run'];

  constructor(
    readonly source: string,
    compiler: Compiler,
  ) {
    const { run, ast, patternSize } = compiler.compile(source);
    this.run = run;
    this.patternSize = patternSize;
    const paths = pathsIn(ast);
    this.reads = paths.flatMap(([variable, ...fields]) =>
      variable === 'resource' ? [fields.slice(0, 2)] : [],
    );
    this.readsSent = paths.flatMap(placeInCheck);
  }

  verdictOn(variables: Variables): Verdict {
    try {
      const holds = this.run(variables);
      return typeof holds === 'boolean'
        ? { holds }
        : { holds: false, failure: 'it gives neither true nor false' };
    } catch (error) {
      return { holds: false, failure: summaryOf(error) };
    }
  }
}

/** The library goes on to draw the expression, with a mark under the fault. */
export function summaryOf(error: unknown): string {
  return messageOf(error).replace(/\n.*/s, '');
}

function placeInCheck(path: readonly string[]): (readonly string[])[] {
  const [variable = '', field = 'properties', ...rest] = path;
  if (variable === 'context') return [path];
  const isDescribed = ['principal', 'resource', 'action'].includes(variable);
  return isDescribed && field === 'properties' ? [['properties', variable, ...rest]] : [];
}

/** On what terms a role gives a verb: always, or if any of some conditions holds. */
export type Terms = 'always' | readonly Condition[];

/** Verbs, each with its terms. */
export type Powers = ReadonlyMap<string, Terms>;

export function either(left: Terms | undefined, right: Terms): Terms {
  if (left === undefined || left === right) return right;
  return left === 'always' || right === 'always' ? 'always' : [...new Set([...left, ...right])];
}

export function addPowers(powers: Map<string, Terms>, more: Iterable<readonly [string, Terms]> = []): void {
  for (const [verb, terms] of more) powers.set(verb, either(powers.get(verb), terms));
}

export function isSameTerms(left: Terms | undefined, right: Terms | undefined): boolean {
  if (typeof left !== 'object' || typeof right !== 'object') return left === right;
  return left.length === right.length && left.every(({ source }, index) => source === right[index]?.source);
}
