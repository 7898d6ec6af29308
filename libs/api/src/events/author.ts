import { z } from 'zod';
import { LIMITS } from '../values/limits.js';

export const authorShape = {
  key: z.string().optional().describe('The id of the API key that made the change.'),
  topic: z.string().optional().describe('The Kafka topic that brought it.'),
  by: z.string().optional().describe('Who made it, by the word of its sender.'),
  reason: z.string().optional(),
};

/** Who made a change, and why. */
export type Author = z.infer<z.ZodObject<typeof authorShape>>;
export type Statement = Pick<Author, 'by' | 'reason'>;

/** For a request as a whole, in percent-encoded UTF-8. Over gRPC they are metadata. */
export const STATEMENT_HEADERS = { by: 'sayso-by', reason: 'sayso-reason' } as const;

/** No change is refused for what is said about it: a value of another type is kept as JSON, and a long one is cut. */
export function statedText(value: unknown): string | undefined {
  if (value == null || value === '') return undefined;
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return text.length > LIMITS.statementLength ? `${text.slice(0, LIMITS.statementLength - 1)}…` : text;
}
