import { RefusedError } from '../errors.js';
import type { Time } from '../values.js';

/** The time by which grants expire, budgets refill and untimed events are stamped. It runs until it is first set. */
export class Clock {
  #stoppedAt: number | undefined;

  now(): Date {
    return new Date(this.#stoppedAt ?? Date.now());
  }

  set(time: Time): void {
    const milliseconds = new Date(time).getTime();
    if (Number.isNaN(milliseconds))
      throw new RefusedError('invalid_option', 'time: must be a Date, or RFC 3339');
    this.#stoppedAt = milliseconds;
  }

  advance(milliseconds: number): void {
    this.set(new Date(this.now().getTime() + milliseconds));
  }
}
