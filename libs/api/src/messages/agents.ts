import { z } from 'zod';
import { idSchema } from '../values/validation.js';
import { consistencyShape, provenanceShape } from './checks.js';

export const agentListSchema = z.strictObject({ principal: idSchema, ...consistencyShape });

const runSchema = z.object({
  run: z.string(),
  startedAt: z.iso.datetime(),
  expiresAt: z.iso.datetime().optional(),
  limits: z
    .array(z.array(z.object({ verbs: z.array(z.string()), resource: z.string() })))
    .describe('Those of each start that had any. A call must fall within every one of these lists.'),
});

export const agentsSchema = z.object({
  ...provenanceShape,
  items: z.array(
    z.object({
      actor: z.string(),
      lastUsedAt: z.iso
        .datetime()
        .optional()
        .describe('When it was last allowed anything, by the audit log.'),
      revoked: z.boolean().describe('Whether `delegation.revoked` has cut it off.'),
      runs: z.array(runSchema).describe('Those that were started and have not ended, newest first.'),
    }),
  ),
  complete: z.boolean().describe('False if there are too many agents or runs, and the oldest were left out.'),
});

export type AgentsAnswer = z.infer<typeof agentsSchema>;
