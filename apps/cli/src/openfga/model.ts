/** An OpenFGA authorization model, as far as its translation needs it. */
import { z } from 'zod';

export interface Rewrite {
  this?: object | null;
  computedUserset?: { relation: string } | null;
  tupleToUserset?: { tupleset: { relation: string }; computedUserset: { relation: string } } | null;
  union?: { child: Rewrite[] } | null;
  intersection?: { child: Rewrite[] } | null;
  difference?: { base: Rewrite; subtract: Rewrite } | null;
}

interface ParameterType {
  type_name: string;
  generic_types?: ParameterType[] | null;
}

const reference = z.object({ relation: z.string(), object: z.literal('').nullish() });

const rewriteSchema: z.ZodType<Rewrite> = z.lazy(() => {
  const children = z.strictObject({ child: z.array(rewriteSchema).min(1) }).nullish();
  return z
    .strictObject({
      this: z.object({}).nullish(),
      computedUserset: reference.nullish(),
      tupleToUserset: z.strictObject({ tupleset: reference, computedUserset: reference }).nullish(),
      union: children,
      intersection: children,
      difference: z.strictObject({ base: rewriteSchema, subtract: rewriteSchema }).nullish(),
    })
    .refine((rewrite) => Object.values(rewrite).filter(Boolean).length === 1, 'must have exactly one key');
});

const parameterSchema: z.ZodType<ParameterType> = z.lazy(() =>
  z.strictObject({ type_name: z.string(), generic_types: z.array(parameterSchema).nullish() }),
);

const restrictionSchema = z.strictObject({
  type: z.string(),
  relation: z.string().nullish(),
  wildcard: z.object({}).nullish(),
  condition: z.string().nullish(),
});

const restrictionsSchema = z.object({ directly_related_user_types: z.array(restrictionSchema).nullish() });

/** The JSON form, which the DSL is parsed into too. */
export const documentSchema = z.object({
  schema_version: z.string(),
  type_definitions: z.array(
    z.strictObject({
      type: z.string(),
      relations: z.record(z.string(), rewriteSchema).nullish(),
      metadata: z.object({ relations: z.record(z.string(), restrictionsSchema).nullish() }).nullish(),
    }),
  ),
  conditions: z
    .record(
      z.string(),
      z.object({
        name: z.string(),
        expression: z.string(),
        parameters: z.record(z.string(), parameterSchema).nullish(),
      }),
    )
    .nullish(),
});

export type ModelDocument = z.infer<typeof documentSchema>;

/** One entry of `[user, user:*, group#member with condition]`. */
export type Restriction = z.infer<typeof restrictionSchema>;

export interface Relation {
  readonly type: string;
  readonly name: string;
  readonly rewrite: Rewrite;
  /** Empty unless tuples may state it. */
  readonly restrictions: readonly Restriction[];
  /** Whether it follows a `from`. */
  readonly isTupleset: boolean;
}

export interface Condition {
  readonly expression: string;
  /** Each one's type, such as `list<string>`. */
  readonly parameters: ReadonlyMap<string, string>;
}

export interface Part {
  readonly type?: string | undefined;
  readonly relation?: string | undefined;
  readonly condition?: string | undefined;
}

export interface Model {
  readonly types: ReadonlyMap<string, ReadonlyMap<string, Relation>>;
  readonly conditions: ReadonlyMap<string, Condition>;
  /** The file and line that define a part. */
  readonly placeOf: (part: Part) => string;
}

export function modelOf({ type_definitions, conditions }: ModelDocument, placeOf: Model['placeOf']): Model {
  const types = type_definitions.map(({ type, relations, metadata }) => {
    const parts = Object.values(relations ?? {}).flatMap(partsOf);
    const tuplesets = new Set(parts.map(({ tupleToUserset }) => tupleToUserset?.tupleset.relation));
    const entries = Object.entries(relations ?? {}).map(([name, rewrite]): [string, Relation] => {
      const isDirect = partsOf(rewrite).some((part) => part.this);
      const restrictions = (isDirect ? metadata?.relations?.[name]?.directly_related_user_types : []) ?? [];
      return [name, { type, name, rewrite, restrictions, isTupleset: tuplesets.has(name) }];
    });
    return [type, new Map(entries)] as const;
  });
  const named = Object.entries(conditions ?? {}).map(([name, { expression, parameters }]) => {
    const typed = Object.entries(parameters ?? {}).map(([key, type]) => [key, spell(type)] as const);
    return [name, { expression, parameters: new Map(typed) }] as const;
  });
  return { types: new Map(types), conditions: new Map(named), placeOf };
}

/** The rewrite, and all within it. */
export function partsOf(rewrite: Rewrite): Rewrite[] {
  const { union, intersection, difference } = rewrite;
  const children = difference ? [difference.base, difference.subtract] : (union ?? intersection)?.child;
  return [rewrite, ...(children ?? []).flatMap(partsOf)];
}

export const relationsOf = ({ types }: Model): Relation[] =>
  [...types.values()].flatMap((each) => [...each.values()]);

function spell({ type_name, generic_types }: ParameterType): string {
  const name = type_name.replace(/^TYPE_NAME_/, '').toLowerCase();
  return generic_types?.length ? `${name}<${generic_types.map(spell).join(', ')}>` : name;
}
