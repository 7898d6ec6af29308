import { z } from 'zod';
import { holdersSchema } from '../events/catalog.js';
import { named } from '../values/components.js';
import { idSchema } from '../values/validation.js';
import { consistencyShape, grantDetailsShape, provenanceShape } from './checks.js';
import { pageSchema, pagingShape } from './lists.js';

function atMostOneOf<Key extends string>(...keys: Key[]): z.core.$ZodCheck<Partial<Record<Key, unknown>>> {
  return z.refine(
    (data: Partial<Record<Key, unknown>>) => keys.filter((key) => data[key] != null).length <= 1,
    `takes at most one of "${keys.slice(0, -1).join('", "')}" and "${String(keys.at(-1))}"`,
  );
}

export const grantListSchema = z
  .strictObject({
    resource: idSchema.nullish().describe('Only the grants on this resource.'),
    inherited: z.boolean().nullish().describe('With `resource`: also those that reach it from above.'),
    under: idSchema.nullish().describe('Only those on this resource and below it.'),
    principal: idSchema.nullish().describe("Only the principal's own, and not their groups'."),
    group: idSchema.nullish(),
    holders: holdersSchema.nullish(),
    role: idSchema.nullish(),
    ...pagingShape,
    ...consistencyShape,
  })
  .check(atMostOneOf('resource', 'under'), atMostOneOf('principal', 'group', 'holders'))
  .refine(({ inherited, resource }) => !inherited || resource != null, {
    path: ['inherited'],
    error: 'needs "resource"',
  });

export const roleListSchema = z
  .strictObject({
    resource: idSchema.nullish().describe('Only the roles that count on this resource.'),
    under: idSchema.nullish().describe("Only the customers' roles that are defined on it or below it."),
    role: idSchema.nullish(),
    ...pagingShape,
    ...consistencyShape,
  })
  .check(atMostOneOf('resource', 'under'));

export const listedGrantSchema = named(
  'ListedGrant',
  z.object({
    resource: z.string(),
    role: z.string(),
    principal: z.string().optional(),
    group: z.string().optional(),
    ...grantDetailsShape,
  }),
);

export const listedRoleSchema = named(
  'ListedRole',
  z.object({
    role: z.string(),
    definedBy: z.enum(['policy', 'customer']),
    under: z.string().optional().describe("The resource that a customer's role is confined to."),
    verbs: z.array(z.string()).describe('Those that its definition lists.'),
    includes: z.array(z.string()),
    gives: z.array(z.string()).describe('Every verb that it gives, perhaps on a condition.'),
  }),
);

const pageShape = { ...provenanceShape, cursor: pageSchema.shape.cursor };

export const grantPageSchema = z.object({ ...pageShape, items: z.array(listedGrantSchema) });
export const rolePageSchema = z.object({ ...pageShape, items: z.array(listedRoleSchema) });

export type GrantQuery = z.infer<typeof grantListSchema>;
export type RoleQuery = z.infer<typeof roleListSchema>;
export type ListedGrant = z.infer<typeof listedGrantSchema>;
export type ListedRole = z.infer<typeof listedRoleSchema>;
export type GrantPage = z.infer<typeof grantPageSchema>;
export type RolePage = z.infer<typeof rolePageSchema>;
