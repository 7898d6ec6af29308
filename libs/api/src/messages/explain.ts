import { z } from 'zod';
import { named } from '../values/components.js';
import { OBSTACLES } from '../values/reasons.js';
import { checkAnswerSchema } from './checks.js';

const event = named(
  'Witness',
  z.object({ time: z.iso.datetime(), source: z.string().optional(), id: z.string().optional() }),
).optional();

const expiresAt = z.iso.datetime().optional();
const memberships = z.array(named('MembershipStep', z.object({ group: z.string(), expiresAt, event })));
const block = z.object({
  resource: z.string(),
  group: z.string().optional().describe("Absent if it is the principal's own."),
  event,
});
const grant = named('GrantStep', block.extend({ role: z.string(), expiresAt }));
const obstacle = z.object({
  kind: z.enum(OBSTACLES).describe('Stable, unlike the message. Later servers may add kinds.'),
  message: z.string(),
  event,
});

export const explanationSchema = checkAnswerSchema.extend({
  ancestors: z
    .array(z.object({ resource: z.string(), inherit: z.boolean(), event }))
    .describe('The resource and all above it, each with the event that put it under the next.'),
  memberships: memberships.describe('From the principal to the group that holds the grant or block.'),
  grant: grant.optional(),
  roles: z
    .array(z.object({ role: z.string(), event }))
    .describe('From the granted role, through those that it includes, to the one that lists the verb.'),
  condition: z.string().optional().describe('The condition that held, if the verb has one.'),
  cause: obstacle.optional(),
  block: block.optional(),
  nearMisses: z
    .array(obstacle.extend({ memberships, grant }))
    .describe('Grants that would allow, but for one thing.'),
});

export type ExplanationAnswer = z.infer<typeof explanationSchema>;
