import { HTTP_STATUSES, messageOf, SaysoError } from '#api';
import { type CheckAnswer, RefusedError, UnavailableError } from '#client';
import type { ApiKey } from '#core';
import type { Engine } from '#engine';

/** An engine's checks, with the client's errors. */
export class DirectChecks {
  constructor(
    private readonly engine: Engine,
    private readonly caller: ApiKey,
  ) {}

  async ask(check: unknown): Promise<CheckAnswer> {
    try {
      return (await this.engine.checks.one(this.caller, check)) as CheckAnswer;
    } catch (error) {
      throw clientErrorOf(error);
    }
  }
}

function clientErrorOf(error: unknown): Error {
  if (!(error instanceof SaysoError))
    return new UnavailableError('internal', messageOf(error), { cause: error });
  const { code, message, index } = error;
  const status = HTTP_STATUSES[code];
  return new (status < 500 ? RefusedError : UnavailableError)(code, message, { status, index });
}
