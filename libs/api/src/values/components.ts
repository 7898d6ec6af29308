import { z } from 'zod';
import type { JsonObject } from './json.js';
import { idSchema } from './validation.js';

const components = z.registry<{ id: string }>();

const uri = (id: string): string => `#/components/schemas/${id}`;

/** `role.granted` is `RoleGranted`, and `checkBatch` is `CheckBatch`. */
export function pascalCase(name: string): string {
  return name.replace(/(?:^|\.)(\w)/g, (_, letter: string) => letter.toUpperCase());
}

/** Gives a schema a place of its own in the OpenAPI document, where each use refers to it. */
export function named<Schema extends z.ZodType>(id: string, schema: Schema): Schema {
  components.add(schema, { id });
  return schema;
}

named('Id', idSchema);

export const revisionSchema = named(
  'Revision',
  z
    .string()
    .regex(/^\d{1,15}$/, 'must be a revision: a decimal string')
    .describe('A decimal number, which only grows.'),
);

/** Names the schema `id`, unless it has a name. */
export function referenceTo(schema: z.ZodType, id: string): { $ref: string } {
  const name = components.get(schema)?.id ?? id;
  named(name, schema);
  return { $ref: uri(name) };
}

export function namedSchemas(): Record<string, JsonObject> {
  const { schemas } = z.toJSONSchema(components, { io: 'input', uri });
  const entries = Object.entries(schemas).sort(([left], [right]) => (left < right ? -1 : 1));
  return Object.fromEntries(
    entries.map(([id, schema]) => [id, { ...schema, $schema: undefined, $id: undefined }]),
  );
}

export const revisedSchema = named('Revised', z.object({ revision: revisionSchema }));

export type Revised = z.infer<typeof revisedSchema>;
