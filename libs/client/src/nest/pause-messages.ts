import type { Readable } from 'node:stream';
import type { CanActivate } from '@nestjs/common';
import { isObservable, type Observable, type Observer } from 'rxjs';

type Messages = Observable<unknown> & { drainBuffer?: () => void };

/**
 * Leaves the messages of a `@GrpcStreamMethod` unread until its handler subscribes. Nest 11 discards its buffer
 * of them if the caller finishes sending while a check is awaited. An allowed call then hangs, and a refusal
 * throws an uncaught TypeError, so that a stranger could end the process.
 */
export const pauseMessages: CanActivate = {
  canActivate(context) {
    const [messages, , call] = context.getArgs<[Messages, unknown, Readable]>();
    if (!isObservable(messages) || !messages.drainBuffer) return true;

    call.pause();
    const subscribe = messages.subscribe.bind(messages);
    Reflect.set(messages, 'subscribe', (...observers: [Partial<Observer<unknown>>]) => {
      // Nest replays its buffer in the next turn, and newer messages must come after that.
      messages.drainBuffer?.();
      setImmediate(() => call.resume());
      return subscribe(...observers);
    });
    return true;
  },
};
