import { z } from 'zod';
import { named } from '../values/components.js';
import { LIMITS } from '../values/limits.js';
import { idSchema } from '../values/validation.js';
import {
  circumstancesShape,
  consistencyShape,
  momentShape,
  parentSchema,
  pastShape,
  provenanceShape,
} from './checks.js';
import { delegationSchema } from './delegation.js';

const LIMIT = `must be from 1 to ${LIMITS.listPage}`;

export const listLimitSchema = z.int().min(1, LIMIT).max(LIMITS.listPage, LIMIT).nullish();

export const pagingShape = {
  limit: listLimitSchema.describe(`Up to ${LIMITS.listPage}. By default ${LIMITS.defaultListPage}.`),
  cursor: z.string().nullish().describe('From the page before, of the same list.'),
};

const listShape = {
  delegation: delegationSchema
    .nullish()
    .describe('If it does not stand, the list is refused, with the reason as the code.'),
  ...circumstancesShape,
  ...pagingShape,
  ...momentShape,
  ...consistencyShape,
};

export const resourceListSchema = z.strictObject({
  principal: idSchema,
  verb: idSchema,
  type: idSchema.nullish(),
  under: idSchema.nullish().describe('Only this resource and those below it.'),
  ...listShape,
});

export const principalListSchema = z.strictObject({
  verb: idSchema,
  resource: idSchema,
  parent: parentSchema,
  ...listShape,
});

export const groupListSchema = principalListSchema.omit({ delegation: true });

export const verbListSchema = z.strictObject({
  principal: idSchema,
  resource: idSchema,
  parent: parentSchema,
  ...listShape,
});

export const pageSchema = named(
  'Page',
  z.object({
    ...provenanceShape,
    ...pastShape,
    items: z.array(z.string()).describe('In the order of their UTF-8 bytes.'),
    cursor: z
      .string()
      .optional()
      .describe('Absent on the last page. Until then, even an empty page is not the end.'),
  }),
);

export const principalPageSchema = pageSchema.extend({
  everyone: z.literal(true).optional().describe('A principal whom no fact names is allowed too.'),
});

export type PageAnswer = z.infer<typeof principalPageSchema>;
