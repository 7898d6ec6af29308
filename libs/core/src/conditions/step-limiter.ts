/**
 * Counts the steps of an evaluation, and ends one that takes too many. The library bounds only the size of an
 * expression, so this reaches into its evaluator, and its version is pinned.
 */
import type { ASTNode, Environment } from '@marcbachmann/cel-js';
import { LIMITS } from '#api';

interface Evaluator {
  run: (node: ASTNode, context: unknown) => unknown;
}

const CHARACTERS_PER_STEP = 16;
/** Making an error is slow, and `exists` or `||` may pass over any number of them. */
const STEPS_PER_ERROR = 200;

export class StepLimiter {
  /** By every evaluation so far. */
  stepsTaken = 0;
  /** Made once, since a loop may go on asking after the steps have run out. */
  private readonly exhausted = new Error(`it takes over ${LIMITS.conditionSteps} steps`);
  private readonly operands = new WeakSet<ASTNode>();
  private readonly prices = new WeakMap<ASTNode, number>();
  private readonly longestTexts = new WeakMap<ASTNode, number>();
  private stepsLeft = 0;

  watch(environment: Environment): void {
    const hookInto = (evaluator: Evaluator): void => {
      const run = evaluator.run.bind(evaluator);
      evaluator.run = (node, context) => {
        this.spend(this.prices.get(node) ?? 1);
        try {
          const value = run(node, context);
          if (typeof value === 'string' && value.length > (this.longestTexts.get(node) ?? Infinity))
            throw new Error('a text is too long for its function');
          if (this.operands.has(node)) this.spendOn(value);
          return value;
        } catch (error) {
          this.spend(STEPS_PER_ERROR);
          throw error;
        }
      };
    };
    // A function's `this` is the only way to the evaluator.
    environment.registerFunction('meter(): bool', function (this: Evaluator) {
      hookInto(this);
      return true;
    });
    environment.evaluate('meter()');
  }

  /** An operator or function may go through all of an operand, so its size is paid for beforehand. */
  chargeFor(operands: readonly ASTNode[]): void {
    for (const operand of operands) this.operands.add(operand);
  }

  surcharge(node: ASTNode, steps: number): void {
    this.prices.set(node, steps);
  }

  /** For the argument of a function whose time grows faster than its text. */
  limitLength(node: ASTNode, characters: number): void {
    this.longestTexts.set(node, characters);
  }

  /** Throws if the steps ran out, even where the expression has passed over that error. */
  measure(evaluate: () => unknown): unknown {
    this.stepsLeft = LIMITS.conditionSteps;
    try {
      return evaluate();
    } finally {
      this.stepsTaken += LIMITS.conditionSteps - Math.max(this.stepsLeft, 0);
      this.spend(0);
    }
  }

  spend(steps: number): void {
    if ((this.stepsLeft -= steps) < 0) throw this.exhausted;
  }

  private spendOn(value: unknown): void {
    if (typeof value === 'string' || value instanceof Uint8Array) {
      this.spend(value.length / CHARACTERS_PER_STEP);
    } else if (typeof value === 'object' && value !== null) {
      for (const part of value instanceof Map ? value.values() : Object.values(value)) {
        this.spend(1);
        this.spendOn(part);
      }
    }
  }
}
