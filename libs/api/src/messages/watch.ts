import { z } from 'zod';
import type { CloudEvent } from '../events/validate.js';
import { revisionSchema } from '../values/components.js';

export const watchSchema = z.strictObject({
  since: revisionSchema
    .optional()
    .describe('The last revision that the caller has seen. Without it, from now.'),
});

export type WatchMessage =
  | { readonly change: { readonly revision: string; readonly events: readonly CloudEvent[] } }
  | { readonly heartbeat: { readonly revision: string; readonly feedCurrent: boolean } };

export function asServerSentEvent(message: WatchMessage): string {
  const [name, data] = 'change' in message ? ['change', message.change] : ['heartbeat', message.heartbeat];
  return `event: ${name}\nid: ${data.revision}\ndata: ${JSON.stringify(data)}\n\n`;
}
