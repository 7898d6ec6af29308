import { z } from 'zod';

/** Any id, name or question. */
export const text = z
  .string()
  .trim()
  .min(1)
  .max(120)
  .regex(/^\P{Cc}*$/u, 'must be one line');

/** A refusal of the product's own, in words that the person may see. */
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}
