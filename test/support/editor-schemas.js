import { z } from 'zod';
import { describeTestFile } from '../../apps/cli/dist/policy-test/schema.js';
import { policySchema } from '../../libs/api/dist/messages/policy.js';

// Draft 7 is the latest that every editor knows.
const forEditors = (title, schema) => ({
  title,
  ...z.toJSONSchema(schema, { io: 'input', target: 'draft-7' }),
});

/** By the name of their file in `schemas/`. */
export const EDITOR_SCHEMAS = {
  'policy.schema.json': forEditors('A Sayso policy', policySchema),
  'policy-test.schema.json': forEditors('Tests of a Sayso policy', describeTestFile()),
};
