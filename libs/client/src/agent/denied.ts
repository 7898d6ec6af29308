import { NotEntitledError, RefusedError, UnavailableError } from '../errors.js';
import { isInputFault } from '../vendor/api-values.js';
import type { Decision, DenialReason } from '../wire.js';

/** A denial as a tool's result, in words that a model can relay. */
export interface Denied {
  denied: true;
  reason: DenialReason;
  message: string;
  /** With `approval_required`: the request that a person can settle. Its id gives no power to do that. */
  approval?: Decision['approval'];
  /** The tool had begun, and may have done some or all of its work. */
  interrupted?: true;
}

/** For these, nobody else's entitlement would help, so the tool's own advice does not apply. */
const MESSAGES = new Map<DenialReason, string>([
  ['unknown_verb', 'This action is not set up, so nobody can do it.'],
  ['scope_missing', 'The assistant was not given permission to do this for the user.'],
  ['actor_suspended', 'The assistant has been suspended.'],
  ['run_stopped', 'This run has been stopped.'],
  ['delegation_revoked', 'The user has withdrawn their permission for this assistant to act for them.'],
  ['run_expired', 'The time for this task has run out.'],
  ['run_mismatch', 'This run belongs to another user, assistant or credential.'],
  ['run_required', 'The assistant may act only within a task, and none was started.'],
  ['outside_task', 'This is outside the task that the assistant was given.'],
  ['session_revoked', 'The user has been signed out, and must sign in again.'],
  ['principal_suspended', "The user's account is suspended."],
  ['approval_required', 'A person must approve this action before the assistant can do it.'],
]);

const DECLINED = 'The person was asked, and said no. Do not try this again, or in another way.';

const INTERRUPTED = 'The action was stopped while it ran, and may be partly or wholly done.';

/** Anything but a denial is thrown on: an outage must not read as a no. */
export function asDenied(error: unknown): Denied {
  if (!(error instanceof NotEntitledError)) throw error;
  const { approval, interrupted } = error;
  // That someone has blocked them is not the user's to know.
  const reason = error.reason === 'blocked' ? 'originator_not_entitled' : error.reason;
  const words = wordsFor(reason, error);
  const denied: Denied = { denied: true, reason, message: words, ...(approval && { approval }) };
  return interrupted ? { ...denied, message: `${INTERRUPTED} ${words}`, interrupted } : denied;
}

function wordsFor(
  reason: DenialReason,
  { verb, resource, advice, detail, approval }: NotEntitledError,
): string {
  if (approval?.denied) return DECLINED;
  // The rule is not quoted, or a model that has been turned would learn how to stay just inside it.
  const isPlain = detail === undefined || reason === 'approval_required';
  const where = resource === undefined ? '' : ` on ${JSON.stringify(resource)}`;
  const words = MESSAGES.get(reason) ?? advice ?? `The user does not have the permission ${verb}${where}.`;
  return isPlain ? words : `${words} (${detail})`;
}

/**
 * A framework shows an error's message to the model, and ours name Sayso's and the provider's addresses, topics and
 * clients. The original is kept as the `cause`, for the log.
 */
export function fitForModel(error: unknown): unknown {
  if (error instanceof UnavailableError) {
    const stopped =
      error.code === 'unconfirmed' ? '; the action was stopped, and may be partly or wholly done' : '';
    return new UnavailableError(error.code, `authority cannot be confirmed at the moment${stopped}`, {
      cause: error,
    });
  }
  // These are about the model's arguments or its run, and say nothing of the set-up.
  if (!(error instanceof RefusedError) || isInputFault(error) || MESSAGES.has(error.code)) return error;
  return new RefusedError(error.code, 'this tool is not set up correctly, so nobody can use it', {
    cause: error,
  });
}
