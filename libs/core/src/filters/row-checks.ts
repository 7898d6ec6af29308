import { canonicalJson, LIMITS, SaysoError } from '#api';
import type { Verdict } from '../conditions/condition.js';
import { idOf, type ResourceKey, resourceKey } from '../facts/keys.js';
import { decide, pathFor } from '../read/decide.js';
import { type Judge, readingsOf } from '../read/judge.js';
import type { Question } from '../read/question.js';
import type { World } from '../read/records.js';
import type { Residual } from './comparisons.js';
import { allOf, anyOf, FALSE, type Formula, isConstant, isTrue, TRUE } from './formula.js';
import { reducerOf } from './residuals.js';

export type RowQuestion = Omit<Question, 'resource' | 'parent'> & { readonly type: string };

const UNDECIDED: Verdict = { holds: false, failure: 'it depends on the row' };

/**
 * Checks of rows whose properties are not known.
 *
 * Invariant: only `decide` says what the rules give. It is asked once for each way in which the conditions that it
 * reads can come out. An undecided condition allows no more than a true or a false one, so no case needs a negation.
 */
export class RowChecks {
  private readonly residuals = new Map<string, Residual>();
  private checks = 0;

  constructor(
    private readonly question: RowQuestion,
    private readonly under: ResourceKey | undefined,
    /** If not, a condition that is false allows no more than one that fails. */
    private readonly hasNegation: boolean,
    private readonly now: number,
  ) {}

  /** On which properties a check of the row allows. */
  formulaFor(world: World, row: ResourceKey, parent: ResourceKey | null): Formula {
    const question = { ...this.question, resource: idOf(row), parent: parent && idOf(parent) };
    if (this.under && !pathFor(world, question).steps.has(this.under)) return FALSE;
    return this.assuming(world, question, new Map());
  }

  private assuming(world: World, question: Question, assumed: ReadonlyMap<Residual, Verdict>): Formula {
    if (++this.checks > LIMITS.filterChecks)
      throw new SaysoError(
        'too_large',
        `the filter would take over ${LIMITS.filterChecks} checks; send \`under\``,
      );
    const open: Residual[] = [];
    const judge: Judge = (...use) => {
      const residual = this.residualOf(world, question, ...use);
      const { holds, isFalse } = residual;
      if (isTrue(holds) || isTrue(isFalse)) return { holds: isTrue(holds) };
      if (!assumed.has(residual) && !(isConstant(holds) && isConstant(isFalse))) open.push(residual);
      return assumed.get(residual) ?? UNDECIDED;
    };
    if (decide(world, { ...question, judge }, this.now).allowed) return TRUE;
    const [next] = open;
    if (!next) return FALSE;
    const given = (verdict: Verdict): Formula =>
      this.assuming(world, question, new Map(assumed).set(next, verdict));
    return anyOf(
      given(UNDECIDED),
      allOf(next.holds, given({ holds: true })),
      this.hasNegation ? allOf(next.isFalse, given({ holds: false })) : FALSE,
    );
  }

  /** As in a check, it has to come out the same whether the row's properties prevail or the stored ones. */
  private residualOf(world: World, question: Question, ...[condition, params]: Parameters<Judge>): Residual {
    const { properties } = world(resourceKey(question.resource));
    const name = canonicalJson([condition.source, params ?? null, properties ?? null]);
    let residual = this.residuals.get(name);
    if (residual) return residual;
    const reduce = reducerOf(condition, world('policy').compiler);
    const { sent, stored } = readingsOf(world, question, this.now)(params);
    const [one, other] = [reduce(sent, 'sent'), reduce(stored, 'stored')];
    residual = { holds: allOf(one.holds, other.holds), isFalse: allOf(one.isFalse, other.isFalse) };
    this.residuals.set(name, residual);
    return residual;
  }
}
