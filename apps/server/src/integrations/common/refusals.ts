import { SaysoError } from '#api';

/** Bad input as a value, so that it does not take down what came with it. */
export function orRefusal<Value>(work: () => Value): Value | SaysoError {
  try {
    return work();
  } catch (error) {
    if (error instanceof SaysoError) return error;
    throw error;
  }
}
