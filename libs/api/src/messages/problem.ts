import { z } from 'zod';
import { HTTP_STATUSES } from '../values/errors.js';
import { DELEGATION_FLAWS } from '../values/reasons.js';

export const problemSchema = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  code: z.enum(Object.keys(HTTP_STATUSES)),
  detail: z.string(),
  index: z.int().optional().describe("The offending item's position in the request's array."),
  reason: z
    .enum(DELEGATION_FLAWS)
    .optional()
    .describe("Why a list's delegation does not stand. It is the code too."),
});

export type ProblemDocument = z.infer<typeof problemSchema>;
