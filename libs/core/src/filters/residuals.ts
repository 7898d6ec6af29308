/** Partial evaluation: what remains of a condition once all is known but the row. CEL itself evaluates every other part. */
import type { ASTNode } from '@marcbachmann/cel-js';
import type { Condition } from '../conditions/condition.js';
import type { Compiler } from '../conditions/language.js';
import { pathsIn, sourceOf } from '../conditions/syntax.js';
import type { Prevailing, Variables } from '../conditions/variables.js';
import {
  ALWAYS,
  both,
  columnIn,
  compared,
  comparisonIn,
  FAILS,
  fieldAt,
  isPresence,
  negated,
  type Residual,
} from './comparisons.js';
import { allOf, anyOf, type Formula, formulaOf, isTrue, nullTest } from './formula.js';

/** The resource in `variables` has the stored properties alone. `prevailing` says whether the row's replace them. */
type Reducer = (variables: Variables, prevailing: Prevailing) => Residual;

const FAILURE = Symbol();
const reducers = new WeakMap<Condition, Reducer>();

export function reducerOf(condition: Condition, compiler: Compiler): Reducer {
  const { source } = condition;
  const reducer = reducers.get(condition) ?? new Translation(source, compiler).ofWhole();
  reducers.set(condition, reducer);
  return reducer;
}

const rowPathsIn = (node: ASTNode): string[][] =>
  pathsIn(node).filter(([variable, field]) => variable === 'resource' && field !== 'type');

function constant(value: unknown): Residual {
  if (typeof value !== 'boolean') return FAILS;
  return value ? ALWAYS : negated(ALWAYS);
}

function chosen({ holds, isFalse }: Residual, ifTrue: Residual, ifFalse: Residual): Residual {
  return {
    holds: anyOf(allOf(holds, ifTrue.holds), allOf(isFalse, ifFalse.holds)),
    isFalse: anyOf(allOf(holds, ifTrue.isFalse), allOf(isFalse, ifFalse.isFalse)),
  };
}

class Translation {
  private readonly inexpressible: Residual;

  constructor(
    private readonly source: string,
    private readonly compiler: Compiler,
  ) {
    const formula = formulaOf({ inexpressible: source });
    this.inexpressible = { holds: formula, isFalse: formula };
  }

  ofWhole(): Reducer {
    try {
      return this.of(this.compiler.parse(this.source).ast);
    } catch {
      // A part is written out again to be compiled, and may then be past a limit that the whole is within.
      return () => this.inexpressible;
    }
  }

  private of(node: ASTNode): Reducer {
    if (rowPathsIn(node).length === 0) {
      const value = this.valueOf(node);
      return (variables) => constant(value(variables));
    }
    const combined = (parts: ASTNode[], combine: (...residuals: Residual[]) => Residual): Reducer => {
      const inner = parts.map((part) => this.of(part));
      return (...given) => combine(...inner.map((reduce) => reduce(...given)));
    };
    switch (node.op) {
      case '!_':
        return combined([node.args], negated);
      case '&&':
        return combined(node.args, both);
      case '||':
        return combined(node.args, (left, right) => negated(both(negated(left), negated(right))));
      case '?:':
        return combined(node.args, chosen);
      default:
        return this.ofOneField(node);
    }
  }

  /** A null is a property that the row does not send, so there the node is what CEL makes of it without the row. */
  private ofOneField(node: ASTNode): Reducer {
    const [path, ...others] = rowPathsIn(node) as [string[], ...string[][]];
    const field = others.length === 0 ? fieldAt(path) : undefined;
    if (field === undefined) return () => this.inexpressible;
    const [withoutRow, withRow] = [this.valueOf(node), this.whereNotNull(node)];
    if (field === 'id') return (variables) => withRow(variables) ?? this.inexpressible;
    return (variables, prevailing) => {
      const otherwise = constant(withoutRow(variables));
      if (prevailing === 'stored' && variables.resource.properties.has(path[2] as string)) return otherwise;
      const present = withRow(variables) ?? this.inexpressible;
      // No comparison is true of a null, so only a constant has to ask.
      const side = (name: keyof Residual): Formula =>
        anyOf(
          isTrue(present[name]) ? nullTest(field, 'isNotNull') : present[name],
          allOf(nullTest(field, 'isNull'), otherwise[name]),
        );
      return { holds: side('holds'), isFalse: side('isFalse') };
    };
  }

  private whereNotNull(node: ASTNode): (variables: Variables) => Residual | undefined {
    if (isPresence(node)) return () => ALWAYS;
    const comparison = comparisonIn(node);
    if (!comparison) {
      const column = columnIn(node);
      return () => column && compared(column, '==', true);
    }
    const other = this.valueOf(comparison.other);
    return (variables) => {
      const value = other(variables);
      return value === FAILURE ? FAILS : compared(comparison.column, comparison.operator, value);
    };
  }

  private valueOf(node: ASTNode): (variables: Variables) => unknown {
    const { run } = this.compiler.compile(`dyn(${sourceOf(node)})`);
    return (variables) => {
      try {
        return run(variables);
      } catch {
        return FAILURE;
      }
    };
  }
}
