/** Translates a model into a policy. */
import { compareBytewise, messageOf, type PolicyDocument, quote, SaysoError } from '#api';
import { readPolicy } from '#core';
import { type Condition, type Model, type Part, type Relation, relationsOf, type Rewrite } from './model.js';
import { linkOf, spell, verbOf } from './names.js';
import { FileError } from './text.js';

interface Expression {
  readonly text: string;
  readonly operator?: 'or' | 'and' | 'but not';
}

const IDENTIFIER = /^[a-z_]\w*$/i;
/** Bound last, since the reading of the others needs what they would hide. */
const SHADOWING = ['cel', 'context'];

export function policyOf(model: Model): PolicyDocument {
  const roles = new Map<string, { verbs: string[] }>();
  const [links, rules, conditions] = [
    new Set<string>(),
    new Map<string, string>(),
    new Map<string, string>(),
  ];
  const origins = new Map<PropertyKey, Part>();
  for (const relation of relationsOf(model)) {
    const [verb, link] = [verbOf(relation), linkOf(relation)];
    const part = { type: relation.type, relation: relation.name };
    origins.set(verb, part);
    if (relation.isTupleset) {
      if (links.has(link))
        throw new FileError(`${model.placeOf(part)}: two relations would be the link ${quote(link)}`);
      links.add(link);
    } else if (relation.restrictions.length > 0) roles.set(verb, { verbs: [verb] });
    const { text } = expressionOf(relation.rewrite, relation, model);
    if (text !== 'granted') rules.set(verb, text);

    for (const restriction of relation.restrictions) {
      const name = restriction.wildcard ? spell(restriction) : restriction.condition;
      if (!name) continue;
      const own = model.conditions.get(restriction.condition ?? '');
      if (restriction.condition && !own)
        throw new FileError(`${model.placeOf(part)}: there is no condition ${quote(restriction.condition)}`);
      const ofType =
        restriction.wildcard && `principal.id.startsWith(${JSON.stringify(`${restriction.type}:`)})`;
      conditions.set(name, [ofType, own && celOf(own)].filter(Boolean).join(' &&\n'));
      origins.set(name, own ? { condition: restriction.condition ?? '' } : part);
    }
  }
  try {
    return readPolicy({
      roles: Object.fromEntries(roles),
      ...(links.size > 0 && { links: [...links] }),
      ...(rules.size > 0 && { rules: Object.fromEntries(rules) }),
      ...(conditions.size > 0 && { conditions: Object.fromEntries(conditions) }),
    }).document;
  } catch (cause) {
    const origin = cause instanceof SaysoError ? origins.get(cause.place?.[1] ?? '') : undefined;
    throw new FileError(`${model.placeOf(origin ?? {})}: cannot be translated: ${messageOf(cause)}`, {
      cause,
    });
  }
}

function expressionOf(rewrite: Rewrite, relation: Relation, model: Model): Expression {
  const { computedUserset, tupleToUserset, union, intersection, difference } = rewrite;
  const { type } = relation;
  const inner = (child: Rewrite): Expression => expressionOf(child, relation, model);
  if (union) return joined('or', union.child.map(inner));
  if (intersection) return joined('and', intersection.child.map(inner));
  if (difference) return joined('but not', [inner(difference.base), inner(difference.subtract)]);
  if (computedUserset) return { text: inRule(verbOf({ type, name: computedUserset.relation })) };
  if (!tupleToUserset) return { text: relation.isTupleset ? inRule(linkOf(relation)) : 'granted' };

  const tupleset = model.types.get(type)?.get(tupleToUserset.tupleset.relation) as Relation;
  const targets = [...new Set(tupleset.restrictions.map((restriction) => restriction.type))];
  // A verb of one type holds on no resource of another, so the link's target picks among these.
  const verbs = targets.flatMap(
    (each) => model.types.get(each)?.get(tupleToUserset.computedUserset.relation) ?? [],
  );
  return joined(
    'or',
    verbs.map((each) => ({ text: `${inRule(verbOf(each))} of ${inRule(linkOf(tupleset))}` })),
  );
}

function joined(operator: NonNullable<Expression['operator']>, operands: readonly Expression[]): Expression {
  if (operands.length === 1) return operands[0] as Expression;
  const isBare = (operand: Expression): boolean =>
    !operand.operator || (operand.operator === operator && operator !== 'but not');
  return {
    operator,
    text: operands.map((each) => (isBare(each) ? each.text : `(${each.text})`)).join(` ${operator} `),
  };
}

export const inRule = (name: string): string => (/[\s()"]/.test(name) ? JSON.stringify(name) : name);

/**
 * The expression stays as it was written. Each parameter is read before it, so that one which is missing or of another
 * type fails the condition even where `||` would pass over it, as in OpenFGA.
 */
function celOf({ expression, parameters }: Condition): string {
  const bindings = [...parameters]
    .sort(
      ([left], [right]) => SHADOWING.indexOf(left) - SHADOWING.indexOf(right) || compareBytewise(left, right),
    )
    .map(([name, type]) => {
      const [variable, value] = IDENTIFIER.test(name)
        ? [name, `context.${name}`]
        : ['_', `context[${JSON.stringify(name)}]`];
      return `cel.bind(${variable}, typed(${value}, ${JSON.stringify(type)}),\n`;
    });
  // The parenthesis has a line of its own, in case the expression ends in a comment.
  return `${bindings.join('') || '(\n'}  ${expression}\n${')'.repeat(bindings.length || 1)}`;
}
