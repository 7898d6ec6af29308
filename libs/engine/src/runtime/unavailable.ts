import { messageOf, SaysoError } from '#api';

/** Makes a driver's failure a SaysoError. */
export function orUnavailable<Result>(failure: string, work: Promise<Result>): Promise<Result> {
  return work.catch((cause: unknown) => {
    throw cause instanceof SaysoError
      ? cause
      : new SaysoError('unavailable', `${failure}: ${messageOf(cause)}`, { cause });
  });
}
