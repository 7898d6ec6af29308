import { z } from 'zod';
import { formatMilliseconds, REASONS } from '#core';
import { type AuditEntry, timeOfAuditId } from '#store';
import { revisionSchema } from '../http/components.js';

const itemSchema = z.object({
  time: z.iso.datetime(),
  principal: z.string(),
  actor: z.string().nullable().describe('Null for a check without a delegation.'),
  priorActors: z.array(z.string()).readonly(),
  run: z.string().nullable(),
  verb: z.string(),
  resource: z.string().nullable().describe('Null for a delegation check.'),
  allowed: z.boolean(),
  reason: z.enum(REASONS),
  revision: revisionSchema,
  feedBypassed: z.literal(true).optional(),
});

export const auditAnswerSchema = z.object({
  items: z.array(itemSchema),
  cursor: z.string().optional().describe('Absent on the last page.'),
});

export const auditStateSchema = z.object({
  state: z.enum(['off', 'ok', 'failing', 'full']),
  pending: z.int(),
  problem: z.string().optional(),
});

export type AuditAnswer = z.infer<typeof auditAnswerSchema>;
export type AuditState = z.infer<typeof auditStateSchema>;

export function describeEntry(entry: AuditEntry): z.infer<typeof itemSchema> {
  const { id, principal, actor, priorActors, run, verb, resource, reason, revision, feedBypassed } = entry;
  return {
    time: formatMilliseconds(timeOfAuditId(id)),
    ...{ principal, actor, priorActors, run, verb, resource, allowed: reason === 'granted', reason },
    revision: String(revision),
    feedBypassed: feedBypassed || undefined,
  };
}
