import { RefusedError } from '../errors.js';
import { isObject } from '../json.js';
import type { SentFact } from '../wire.js';
import { isLimits, type Start } from './task.js';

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
  /** Such as the groups in the user's token. */
  readonly facts?: readonly SentFact[];
  /** Present if the run was saved before its start was durable. The worker then sends it again. */
  readonly start?: Start;
  /** The digest of the token that another agent sent, which may be bound to a run. */
  readonly token?: string;
  readonly requireRun?: true;
  readonly unnamed?: true;
}

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
const isTexts = (value: unknown): boolean => Array.isArray(value) && value.every(isText);
const isTime = (value: unknown): boolean => isText(value) && !Number.isNaN(Date.parse(value));

const isStart = (value: unknown): boolean => {
  if (!isObject(value)) return false;
  const { actor, limits = [], expiresAt, ...unknown } = value;
  const isTimely = expiresAt === undefined || isTime(expiresAt);
  return isText(actor) && isLimits(limits) && isTimely && Object.keys(unknown).length === 0;
};

const RULES: Record<keyof SavedRun, (value: unknown) => boolean> = {
  id: isText,
  principal: isText,
  actor: isText,
  priorActors: isTexts,
  scopes: (value) => value === null || isTexts(value),
  issuedAt: isTime,
  deadline: (value) => value === undefined || isTime(value),
  excludeEveryone: (value) => value === undefined || value === true,
  facts: (value) => value === undefined || (Array.isArray(value) && value.every(isObject)),
  start: (value) => value === undefined || isStart(value),
  token: (value) => value === undefined || isText(value),
  requireRun: (value) => value === undefined || value === true,
  unnamed: (value) => value === undefined || value === true,
};

/** A field that a queue has lost, or that this client does not know, would otherwise be one limit less. */
export function validSavedRun(saved: unknown): SavedRun {
  const fields = isObject(saved) ? saved : {};
  const [fault = Object.keys(fields).find((name) => !Object.hasOwn(RULES, name))] =
    Object.entries(RULES).find(([name, holds]) => !holds(fields[name])) ?? [];
  if (fault === undefined) return saved as SavedRun;
  throw new RefusedError('invalid_request', `${fault}: is not as run.save() gave it`);
}
