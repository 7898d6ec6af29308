import { LIMITS, quote } from '#api';
import type { Rule } from './rule.js';

/** What the names in one rule can stand for. */
export interface Vocabulary {
  /** The verb that `granted` is about, if the rule is a verb's. */
  readonly verb: string | undefined;
  readonly kindOf: (name: string) => 'verb' | 'role' | 'link';
  readonly requireLink: (name: string) => void;
}

const TOKEN = /[()]|"(?:[^"\\]|\\.)*"|[^\s()]+/g;
const KEYWORDS = new Set(['(', ')', 'or', 'and', 'but', 'not', 'of', 'granted']);

/**
 * rule = term, { "or", term } | term, { "and", term } | term, { "but not", term }
 * term = ( name | "granted" | "(", rule, ")" ), { "of", link }
 *
 * No operator binds tighter than another, so a mixture needs parentheses and cannot be misread.
 */
export function parseRule(source: string, { verb, kindOf, requireLink }: Vocabulary): Rule {
  const tokens = Array.from(source.matchAll(TOKEN), ([token]) => token);
  let next = 0;

  const take = (token: string): boolean => tokens[next] === token && ++next > 0;
  const textFrom = (start: number): string =>
    tokens
      .slice(start, next)
      .join(' ')
      .replace(/(?<=\() | (?=\))/g, '');

  function expected(what: string): Error {
    const found = tokens[next];
    return new Error(`expected ${what}, but ${found === undefined ? 'it ends' : `found ${quote(found)}`}`);
  }

  function name(): string {
    const token = tokens[next];
    if (token === undefined || KEYWORDS.has(token)) throw expected('a name');
    next++;
    return token.startsWith('"') ? (JSON.parse(token) as string) : token;
  }

  function operator(): 'or' | 'and' | 'but not' | undefined {
    if (!take('but')) return (['or', 'and'] as const).find(take);
    if (!take('not')) throw expected('"not"');
    return 'but not';
  }

  function rule(depth: number): Rule {
    const start = next;
    const operands: [Rule, ...Rule[]] = [term(depth)];
    const kind = operator();
    for (let each = kind; each; each = operator()) {
      if (each !== kind)
        throw new Error(`"${String(kind)}" and "${each}" need parentheses, to say which comes first`);
      operands.push(term(depth));
    }
    return kind ? { kind, operands, text: textFrom(start) } : operands[0];
  }

  function term(depth: number): Rule {
    const start = next;
    let operand = primary(depth);
    while (take('of')) {
      const link = name();
      requireLink(link);
      operand = { kind: 'of', name: link, operands: [operand], text: textFrom(start) };
    }
    return operand;
  }

  function primary(depth: number): Rule {
    if (take('(')) {
      if (depth === LIMITS.ruleNesting) throw tooDeep();
      const inner = rule(depth + 1);
      if (!take(')')) throw expected('an operator or ")"');
      return inner;
    }
    if (take('granted')) {
      if (verb === undefined) throw new Error('"granted" needs a verb; name a role or a verb instead');
      return { kind: 'granted', name: verb, text: 'granted' };
    }
    const named = name();
    return { kind: kindOf(named), name: named, text: textFrom(next - 1) };
  }

  const whole = rule(0);
  if (next < tokens.length) throw expected('"or", "and", "but not" or "of"');
  if (heightOf(whole) > LIMITS.ruleNesting) throw tooDeep();
  return whole;
}

function heightOf(rule: Rule): number {
  return 'operands' in rule ? 1 + Math.max(...rule.operands.map(heightOf)) : 0;
}

function tooDeep(): Error {
  return new Error(`it nests over ${LIMITS.ruleNesting} levels`);
}
