import { z } from 'zod';
import { cloudEventSchema } from '../events/validate.js';
import { revisedSchema, revisionSchema } from '../values/components.js';

export const watchSchema = z.strictObject({
  since: revisionSchema
    .optional()
    .describe('The last revision that the caller has seen. Without it, from now.'),
});

export const changeSchema = revisedSchema.extend({ events: z.array(cloudEventSchema).readonly() });

export const heartbeatSchema = revisedSchema.extend({
  feedCurrent: z.boolean().describe('Whether all that Kafka had acknowledged is proven to be applied.'),
});

export type WatchMessage =
  { readonly change: z.infer<typeof changeSchema> } | { readonly heartbeat: z.infer<typeof heartbeatSchema> };

export function asServerSentEvent(message: WatchMessage): string {
  const [name, data] = 'change' in message ? ['change', message.change] : ['heartbeat', message.heartbeat];
  return `event: ${name}\nid: ${data.revision}\ndata: ${JSON.stringify(data)}\n\n`;
}
