/** For the OpenAPI document. The attributes themselves are described at `/scim/v2/Schemas`. */
import { z } from 'zod';
import { named } from '#api';

const schemas = z.array(z.string());

export const resourceSchema = named(
  'ScimResource',
  z.looseObject({ schemas: schemas.optional(), id: z.string().optional() }),
);

export const listSchema = named(
  'ScimList',
  z.object({
    schemas,
    totalResults: z.int(),
    startIndex: z.int(),
    itemsPerPage: z.int(),
    Resources: z.array(resourceSchema),
  }),
);

export const patchSchema = named(
  'ScimPatch',
  z.looseObject({
    Operations: z.array(
      z.object({ op: z.string(), path: z.string().optional(), value: z.unknown().optional() }),
    ),
  }),
);

export const selectionSchema = z.object({
  attributes: z.string().optional(),
  excludedAttributes: z.string().optional(),
});

const paging = { filter: z.string().optional(), startIndex: z.int().optional(), count: z.int().optional() };

export const listQuerySchema = selectionSchema.extend(paging);

export const searchSchema = named(
  'ScimSearch',
  z.looseObject({
    ...paging,
    attributes: z.array(z.string()).optional(),
    excludedAttributes: z.array(z.string()).optional(),
  }),
);

export const errorSchema = named(
  'ScimError',
  z.object({ schemas, status: z.string(), scimType: z.string().optional(), detail: z.string() }),
);
