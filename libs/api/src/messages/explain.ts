import { z } from 'zod';
import { authorShape } from '../events/author.js';
import { named } from '../values/components.js';
import { OBSTACLES } from '../values/reasons.js';
import { checkAnswerSchema, grantDetailsShape, periodShape } from './checks.js';

export const witnessSchema = named(
  'Witness',
  z.object({
    time: z.iso.datetime(),
    source: z.string().optional(),
    id: z.string().optional(),
    ...authorShape,
  }),
);
const event = witnessSchema.optional();

const memberships = z.array(named('MembershipStep', z.object({ group: z.string(), ...periodShape, event })));
const block = z.object({
  resource: z.string(),
  group: z.string().optional().describe("Absent if it is the principal's own."),
  event,
});
const grant = named('GrantStep', block.extend({ role: z.string(), ...grantDetailsShape }));
const obstacle = z.object({
  kind: z.enum(OBSTACLES).describe('Stable, unlike the message. Later servers may add kinds.'),
  message: z.string(),
  event,
});

const ruleStep = z.object({
  depth: z.int().describe('A step explains the nearest one before it that is less deep.'),
  rule: z.string(),
  resource: z.string(),
  outcome: z
    .enum(['met', 'unmet', 'undecided'])
    .describe('`undecided`, as after a failed condition or a cycle, never allows.'),
  link: z.object({ name: z.string(), event }).optional().describe('The link that led to this resource.'),
  memberships: memberships.optional(),
  grant: grant.optional().describe('The one that meets it, or nearly.'),
  obstacle: obstacle.optional(),
});

export const explanationSchema = checkAnswerSchema.extend({
  ancestors: z
    .array(
      z.object({
        resource: z.string(),
        inherit: z.boolean(),
        event,
        parents: z.array(z.string()).optional().describe('Given for each, if any has several.'),
      }),
    )
    .describe(
      'The resource and all above it, nearest first, each with the event that put it under its parent.',
    ),
  memberships: memberships.describe('From the principal to the group that holds the grant or block.'),
  grant: grant.optional(),
  roles: z
    .array(z.object({ role: z.string(), event }))
    .describe('From the granted role, through those that it includes, to the one that lists the verb.'),
  condition: z.string().optional().describe('The condition that held, if the verb has one.'),
  steps: z
    .array(ruleStep)
    .optional()
    .describe('How rules, requirements and grants to holders were evaluated, if any were.'),
  cause: obstacle.optional(),
  block: block.optional(),
  nearMisses: z
    .array(obstacle.extend({ memberships, grant }))
    .describe('Grants that would allow, but for one thing.'),
});

export type ExplanationAnswer = z.infer<typeof explanationSchema>;
