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

/** No change is refused for what is said about it: a value of another type is kept as JSON, and a long one is cut. */
export function statedText(value: unknown): string | undefined {
  if (value == null || value === '') return undefined;
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return text.length > LIMITS.statementLength ? `${text.slice(0, LIMITS.statementLength - 1)}…` : text;
}

/** For a request as a whole. Its headers, or over gRPC its metadata, are percent-encoded UTF-8, which `decoded` undoes. */
export function statementIn(decoded: (header: string) => string): Statement {
  return { by: statedText(decoded('sayso-by')), reason: statedText(decoded('sayso-reason')) };
}
