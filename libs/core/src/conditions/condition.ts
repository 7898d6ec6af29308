import type { ASTNode, ParseResult } from '@marcbachmann/cel-js';
import { messageOf } from '#api';
import { compile, meter } from './language.js';
import type { Variables } from './variables.js';

/** A `when` of the policy. */
export class Condition {
  /** What it reads of `resource`: `[]` for all of it, `['type']`, `['properties', 'owner']` and so on. */
  readonly reads: readonly (readonly string[])[];
  /** The instructions that its regular expressions compile to. */
  readonly patternSize: number;
  private readonly program: ParseResult;

  constructor(readonly source: string) {
    const { program, nodes, patternSize } = compile(source);
    this.program = program;
    this.patternSize = patternSize;
    const selectedFrom = new Set(nodes.flatMap((node) => (node.op === '.' ? node.args[0] : [])));
    this.reads = nodes.filter((node) => !selectedFrom.has(node)).flatMap(fieldsOfResource);
  }

  /** A string says why it could not be evaluated. Only `true` grants. */
  verdictOn(variables: Variables): boolean | string {
    try {
      const verdict = meter.measure(() => this.program(variables));
      return typeof verdict === 'boolean' ? verdict : 'it gives neither true nor false';
    } catch (error) {
      return summaryOf(error);
    }
  }
}

/** Tells how many steps conditions have taken since it was made. For work that judges many questions in one go. */
export function stepCounter(): () => number {
  const start = meter.stepsTaken;
  return () => meter.stepsTaken - start;
}

/** The library goes on to draw the expression, with a mark under the fault. */
export function summaryOf(error: unknown): string {
  return messageOf(error).replace(/\n.*/s, '');
}

function fieldsOfResource(node: ASTNode): string[][] {
  const fields: string[] = [];
  for (; node.op === '.'; node = node.args[0]) fields.unshift(node.args[1]);
  return node.op === 'id' && node.args === 'resource' ? [fields.slice(0, 2)] : [];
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
