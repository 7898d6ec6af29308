import { RefusedError } from '../errors.js';
import { isObject } from '../json.js';

/** A run as plain JSON, for a queue. It holds no credential, and no authority: each later call is checked anew. */
export interface SavedRun {
  readonly id: string;
  readonly principal: string;
  readonly actor: string;
  readonly priorActors: readonly string[];
  /** Null if it may use any verb. */
  readonly scopes: readonly string[] | null;
  /** When the principal signed in, so that `sessions.revoked` reaches the queued work too. */
  readonly issuedAt: string;
  /** Absent if the run has none. */
  readonly deadline?: string;
  readonly excludeEveryone?: true;
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const isTime = (value: unknown): boolean => isText(value) && !Number.isNaN(Date.parse(value));

const RULES: Record<keyof SavedRun, (value: unknown) => boolean> = {
  id: isText,
  principal: isText,
  actor: isText,
  priorActors: isTexts,
  scopes: (value) => value === null || isTexts(value),
  issuedAt: isTime,
  deadline: (value) => value === undefined || isTime(value),
  excludeEveryone: (value) => value === undefined || value === true,
};

/** A field that a queue has lost, or that this client does not know, would otherwise be one limit less. */
export function validSavedRun(saved: unknown): SavedRun {
  const fields = isObject(saved) ? saved : {};
  const [fault = Object.keys(fields).find((name) => !Object.hasOwn(RULES, name))] =
    Object.entries(RULES).find(([name, holds]) => !holds(fields[name])) ?? [];
  if (fault === undefined) return saved as SavedRun;
  throw new RefusedError('invalid_request', `${fault}: is not as run.save() gave it`);
}
