import { z } from 'zod';
import { named } from '../values/components.js';
import { idSchema, propertiesSchema } from '../values/validation.js';
import { circumstancesShape, consistencyShape, provenanceShape } from './checks.js';
import { delegationSchema } from './delegation.js';

export const filterQuerySchema = z.strictObject({
  principal: idSchema,
  verb: idSchema,
  type: idSchema.describe('The type of the resources that the rows stand for.'),
  under: idSchema.nullish().describe('Only the rows on and below this resource, such as a tenant.'),
  parentTypes: z
    .array(idSchema)
    .min(1)
    .max(100)
    .nullish()
    .describe("The types that a row's parent can have. They keep other resources out of the filter."),
  assumeRowsAgree: z
    .boolean()
    .nullish()
    .describe(
      'Trust that no row lags behind a move, a deletion or a property that Sayso has. The filter then names no ids for those.',
    ),
  delegation: delegationSchema
    .nullish()
    .describe('If it does not stand, the filter is refused, with the reason as the code.'),
  ...circumstancesShape,
  properties: z
    .strictObject({ principal: propertiesSchema.nullish(), action: propertiesSchema.nullish() })
    .nullish()
    .describe("For conditions. The resource's come from the row."),
  ...consistencyShape,
});

export const rowTestSchema = named(
  'RowTest',
  z.object({
    field: z.string().describe('`id`, `parent`, or `properties.` and a name.'),
    operator: z
      .enum(['isNull', 'isNotNull', 'in', 'notIn', '<', '<=', '>', '>='])
      .describe('A null passes only `isNull`.'),
    type: z
      .enum(['string', 'number', 'boolean', 'timestamp'])
      .optional()
      .describe('What the column has to hold for the comparison to mean what the policy says.'),
    values: z
      .array(z.union([z.string(), z.number(), z.boolean()]))
      .describe('One for an order, and none for a test of null. A timestamp is in RFC 3339.'),
  }),
);

const ids = (description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).optional().describe(description);

export const filterClauseSchema = named(
  'FilterClause',
  z.object({
    ids: ids('The row has one of these ids.'),
    exceptIds: ids('It has none of these.'),
    parents: ids('It has one of these parents.'),
    exceptParents: ids('It has none of these, or no parent.'),
    when: z
      .array(z.object({ tests: z.array(rowTestSchema) }))
      .optional()
      .describe('What remains of the conditions. The row passes all the tests of one of these.'),
  }),
);

export const filterSchema = named(
  'Filter',
  z.object({
    ...provenanceShape,
    clauses: z
      .array(filterClauseSchema)
      .describe('A row is allowed if it meets every part of one of them. With none, no row is.'),
  }),
);

export type FilterQuery = z.infer<typeof filterQuerySchema>;
export type RowTest = z.infer<typeof rowTestSchema>;
export type FilterClause = z.infer<typeof filterClauseSchema>;
export type Filter = z.infer<typeof filterSchema>;
