import { type Truth, UNKNOWN } from './truth.js';

interface Goal {
  truth: Truth;
  isOpen: boolean;
  /** A cycle came back to it while it was open, and went on with UNKNOWN. */
  wasAssumed: boolean;
}

/** Remembers what one evaluation has found, so that each goal is worked out once and a cycle ends. */
export class Goals {
  /** YES and NO are final whenever they are found. If this is set, an UNKNOWN may rest on a goal that was decided later. */
  isOutdated = false;
  private readonly goals = new Map<string, Goal>();

  /** Evaluates as often as it takes to be up to date. Each round decides at least one more goal. */
  settle(evaluate: () => Truth): Truth {
    for (;;) {
      const truth = evaluate();
      if (truth !== UNKNOWN || !this.isOutdated) return truth;
      this.isOutdated = false;
      for (const [name, goal] of this.goals) if (goal.truth === UNKNOWN) this.goals.delete(name);
    }
  }

  /** Undefined if `pursue` has not been called for it. */
  recall(name: string): Truth | undefined {
    const goal = this.goals.get(name);
    if (goal?.isOpen) goal.wasAssumed = true;
    return goal?.truth;
  }

  pursue(name: string, evaluate: () => Truth): Truth {
    const goal: Goal = { truth: UNKNOWN, isOpen: true, wasAssumed: false };
    this.goals.set(name, goal);
    goal.truth = evaluate();
    goal.isOpen = false;
    this.isOutdated ||= goal.wasAssumed && goal.truth !== UNKNOWN;
    return goal.truth;
  }
}
