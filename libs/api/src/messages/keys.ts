import { z } from 'zod';
import { EVENT_TYPES } from '../events/catalog.js';
import { LIMITS } from '../values/limits.js';
import { formatMilliseconds } from '../values/time.js';
import { ALL, idSchema, textOfAtMost, timeSchema } from '../values/validation.js';

export const SCOPES = ['check', 'audit', 'write', 'approve', 'admin'] as const;

export type Scope = (typeof SCOPES)[number];

export const newKeySchema = z
  .strictObject({
    name: idSchema,
    scopes: z.array(z.enum(SCOPES)).min(1).max(SCOPES.length),
    eventTypes: z
      .array(z.enum(EVENT_TYPES))
      .min(1)
      .optional()
      .describe('The only events that the key may send.'),
    under: idSchema
      .refine((id) => id !== ALL, 'is above everything, and so confines nothing')
      .optional()
      .describe('The key reaches only this resource and those below it.'),
    idPrefix: textOfAtMost(LIMITS.idPrefixBytes)
      .optional()
      .describe(
        "Goes before each id from the key's SCIM directory or Okta hook. With `under`, the start of the ids that are the tenant's to use.",
      ),
    rateLimit: z
      .int()
      .min(1)
      .optional()
      .describe('Requests a second, on each node. A batch counts as its checks.'),
    expiresAt: timeSchema
      .transform((time) => formatMilliseconds(time.milliseconds))
      .optional()
      .describe('From then on the key is refused, as if it were revoked.'),
    reuseIdPrefix: z
      .boolean()
      .optional()
      .describe(
        'The key takes over the directory of revoked keys with that prefix, and all that its people hold.',
      ),
  })
  .refine(
    ({ scopes, under, idPrefix }) =>
      !idPrefix || under !== undefined || scopes.every((scope) => scope === 'write'),
    {
      path: ['idPrefix'],
      error: 'is for a key with the scope "write" alone, or with "under"',
    },
  )
  .refine(
    ({ scopes, under }) => !under || !scopes.some((scope) => scope === 'admin' || scope === 'approve'),
    {
      path: ['under'],
      error: 'is for a key with the scopes "check", "audit" or "write"',
    },
  )
  .refine(
    ({ scopes, eventTypes }) =>
      !eventTypes ||
      (scopes.some((scope) => scope === 'write' || scope === 'check') && !scopes.includes('admin')),
    {
      path: ['eventTypes'],
      error: 'is for a key with the scope "write" or "check", and without "admin"',
    },
  );

export const keySchema = z
  .object({
    id: z.string(),
    ...newKeySchema.shape,
    expiresAt: z.iso.datetime().optional(),
    createdAt: z.iso.datetime(),
    lastUsedAt: z.iso.datetime().optional().describe('To within a minute. Absent if no use is on record.'),
  })
  .omit({ reuseIdPrefix: true });

export type KeyItem = z.infer<typeof keySchema>;
