/** The parts of a condition that a test of one column can say. */
import type { ASTNode } from '@marcbachmann/cel-js';
import type { RowTest } from '#api';
import { pathOf } from '../conditions/syntax.js';
import { allOf, anyOf, FALSE, type Formula, formulaOf, TRUE } from './formula.js';

/** On which rows a condition is true, and on which it is false. On the rest it fails. */
export interface Residual {
  readonly holds: Formula;
  readonly isFalse: Formula;
}

export const ALWAYS: Residual = { holds: TRUE, isFalse: FALSE };
export const FAILS: Residual = { holds: FALSE, isFalse: FALSE };

export const negated = ({ holds, isFalse }: Residual): Residual => ({ holds: isFalse, isFalse: holds });

export const both = (left: Residual, right: Residual): Residual => ({
  holds: allOf(left.holds, right.holds),
  isFalse: anyOf(left.isFalse, right.isFalse),
});

const ORDERS = {
  '<': { mirrored: '>', opposite: '>=' },
  '<=': { mirrored: '>=', opposite: '>' },
  '>': { mirrored: '<', opposite: '<=' },
  '>=': { mirrored: '<=', opposite: '<' },
} as const;

type Order = keyof typeof ORDERS;

const isOrder = (operator: string): operator is Order => operator in ORDERS;

export interface Column {
  readonly field: string;
  /** It is read by `timestamp()`. */
  readonly isTime: boolean;
}

export interface Comparison {
  readonly column: Column;
  readonly operator: Order | '==' | '!=' | 'in';
  readonly other: ASTNode;
}

/** The field of a row that a path of `pathOf` names, if it names exactly one. */
export function fieldAt([variable, first, ...rest]: readonly string[]): string | undefined {
  if (variable !== 'resource') return undefined;
  if (first === 'id' && rest.length === 0) return first;
  return first === 'properties' && rest.length === 1 ? `properties.${String(rest[0])}` : undefined;
}

const isOptional = ({ op }: ASTNode): boolean => op === '.?' || op === '[?]';

const isLiteral = (node: ASTNode | undefined): boolean =>
  (node?.op === '-_' ? node.args : node)?.op === 'value';

/** The column whose value the node has, wherever that is not null. */
export function columnIn(node: ASTNode): Column | undefined {
  if (node.op === 'call' && node.args[0] === 'timestamp') {
    const inner = columnIn(node.args[1][0] as ASTNode);
    return inner && inner.field !== 'id' ? { ...inner, isTime: true } : undefined;
  }
  const hasDefault = node.op === 'rcall' && node.args[0] === 'orValue' && isLiteral(node.args[2][0]);
  const selection = hasDefault ? node.args[1] : node;
  const field = fieldAt(pathOf(selection));
  return field !== undefined && isOptional(selection) === hasDefault ? { field, isTime: false } : undefined;
}

/** Whether the node asks only if a field is there. */
export function isPresence(node: ASTNode): boolean {
  const isHas = node.op === 'call' && node.args[0] === 'has';
  // On anything but an optional, `hasValue` fails.
  const isHasValue = node.op === 'rcall' && node.args[0] === 'hasValue' && isOptional(node.args[1]);
  const asked = isHas ? node.args[1][0] : isHasValue && node.args[1];
  return Boolean(asked && fieldAt(pathOf(asked)));
}

/** With the column on its left. */
export function comparisonIn(node: ASTNode): Comparison | undefined {
  const { op: operator } = node;
  if (operator !== '==' && operator !== '!=' && operator !== 'in' && !isOrder(operator)) return undefined;
  const [left, right] = node.args as [ASTNode, ASTNode];
  const column = columnIn(left);
  if (column) return { column, operator, other: right };
  const onRight = operator !== 'in' && columnIn(right);
  return onRight
    ? { column: onRight, operator: isOrder(operator) ? ORDERS[operator].mirrored : operator, other: left }
    : undefined;
}

/** For a row whose column is not null. Undefined if no test can say it. */
export function compared(
  column: Column,
  operator: Comparison['operator'],
  value: unknown,
): Residual | undefined {
  if (isOrder(operator)) return ordered(column, operator, value);
  const values = operator !== 'in' ? [value] : value instanceof Map ? [...value.keys()] : value;
  const residual = Array.isArray(values) && !column.isTime ? among(column, values) : undefined;
  return residual && operator === '!=' ? negated(residual) : residual;
}

function among({ field }: Column, all: readonly unknown[]): Residual | undefined {
  const values = all.filter((value) => value !== null).map(scalarOf);
  if (values.length === 0) return negated(ALWAYS);
  const type = typeof values[0];
  if (type === 'undefined' || values.some((value) => typeof value !== type)) return undefined;
  const test = (operator: 'in' | 'notIn'): Formula => formulaOf({ field, operator, type, values } as RowTest);
  return { holds: test('in'), isFalse: test('notIn') };
}

/** Databases order texts by their collation, so only numbers and times are ordered. */
function ordered({ field, isTime }: Column, order: Order, value: unknown): Residual | undefined {
  const bound = scalarOf(value);
  const tests = (operator: Order, type: RowTest['type'], than: string | number): Residual => ({
    holds: formulaOf({ field, operator, type, values: [than] }),
    isFalse: formulaOf({ field, operator: ORDERS[operator].opposite, type, values: [than] }),
  });
  if (!isTime) return typeof bound === 'number' ? tests(order, 'number', bound) : undefined;
  if (!(value instanceof Date)) return undefined;
  // A condition cuts a time down to its millisecond, and a column may be finer.
  const start = new Date(value.getTime() + Number(order === '<=' || order === '>'));
  return tests(order.startsWith('<') ? '<' : '>=', 'timestamp', start.toISOString());
}

function scalarOf(value: unknown): string | number | boolean | undefined {
  if (typeof value === 'string' || typeof value === 'boolean') return value;
  const number = typeof value === 'bigint' || typeof value === 'number' ? Number(value) : NaN;
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : undefined;
}
