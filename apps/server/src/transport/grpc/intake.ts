import type { ServerHttp2Stream } from 'node:http2';
import { ServerInterceptingCall, type ServerInterceptor } from '@grpc/grpc-js';
import { LIMITS, SaysoError } from '#api';
import { type Access, FairQueue, type Log } from '#engine';
import { Allowance } from '../common/allowance.js';
import { problemOf } from '../common/problems.js';
import { TIMEOUTS } from '../http/respond.js';
import { FULL_SERVICE } from './definition.js';
import { Incoming } from './incoming.js';
import { SCOPES_NEEDED } from './rpc.js';
import { grpcStatusOf } from './status.js';

/** grpc-js tells of a message only once it has all of it. These private fields know its size from its first bytes on. */
interface Internals {
  readonly stream: ServerHttp2Stream;
  readonly decoder: { readMessageRemaining: number; readMessageSize: number };
  maxReceiveMessageSize: number;
  decompressMessage: (message: Buffer, encoding: string) => Buffer | Promise<Buffer>;
}

/** A compressed message's size is known only once it has been inflated, so few are inflated at a time. */
const inflations = new FairQueue(3, 'too many compressed messages wait their turn');

const tooLate = (): SaysoError => new SaysoError('invalid_request', 'the message did not arrive in time');

/** Checks a call's key before its message is read, and then makes room for that. `observers` see its refusals too. */
export function intake(access: Access, log: Log, observers: readonly ServerInterceptor[]): ServerInterceptor {
  return (method, base) => {
    const { path, requestStream, responseStream } = method;
    const internals = base as unknown as Internals;
    const call = observers.reduce((inner, observer) => observer(method, inner), base);
    const scope = SCOPES_NEEDED.get(path.replace(`/${FULL_SERVICE}/`, ''));
    const limit = (internals.maxReceiveMessageSize = scope ? LIMITS.eventsBodyBytes : LIMITS.smallBodyBytes);
    let arriving = new Allowance('');
    /** Of the messages that have yet to be answered. */
    const handled: Allowance[] = [];
    /** A handler starts once it has had both the message and the end of the request. */
    let awaited = 2;
    let isOver = false;
    /** Or a sender that has vanished would keep its key's room for good. */
    let overdue: NodeJS.Timeout | undefined;
    const release = (): void => {
      isOver = true;
      clearTimeout(overdue);
      for (const allowance of [arriving, ...handled.splice(0)]) allowance.release();
    };
    const refuse = (error: unknown): void => {
      release();
      intercepted.sendStatus(grpcStatusOf(problemOf(error, log)));
      // Or grpc-js would go on gathering whatever a client still sends.
      const stream = internals.stream.removeAllListeners('data').resume();
      if (!requestStream) stream.close();
    };
    const onData = (): void => {
      const { readMessageRemaining, readMessageSize: size } = internals.decoder;
      try {
        if (size > limit)
          throw new SaysoError('too_large', `the message is over the limit of ${limit} bytes`);
        if (readMessageRemaining === 0 || isOver) return;
        arriving.growTo(size);
        if (!requestStream) overdue ??= setTimeout(() => refuse(tooLate()), TIMEOUTS.requestTimeout).unref();
      } catch (error) {
        refuse(error);
      }
    };
    const { decompressMessage } = internals;
    internals.decompressMessage = (message, encoding) => {
      if (encoding === 'identity') return decompressMessage.call(base, message, encoding);
      const inflate = async (): Promise<Buffer> => {
        const bytes = isOver ? Buffer.alloc(0) : await decompressMessage.call(base, message, encoding);
        if (!isOver) arriving.growTo(bytes.length);
        return bytes;
      };
      return inflations.run(arriving.party, inflate).catch((error: unknown) => {
        if (!(error instanceof SaysoError)) throw error;
        refuse(error);
        return Buffer.alloc(0);
      });
    };

    const intercepted: ServerInterceptingCall = new ServerInterceptingCall(call, {
      start: (listen) =>
        listen({
          onReceiveMetadata(metadata, next) {
            const admit = async (): Promise<void> => {
              const key = scope && (await access.admit(metadata.get('authorization')[0]?.toString(), scope));
              arriving = new Allowance(key?.id ?? '');
              internals.stream.on('data', onData);
              next(metadata);
            };
            admit().catch(refuse);
          },
          onReceiveMessage(message, next) {
            if (isOver) return;
            const allowance = arriving;
            try {
              if (message instanceof Incoming) allowance.growTo(message.size);
            } catch (error) {
              refuse(error);
              return;
            }
            arriving = new Allowance(allowance.party);
            handled.push(allowance);
            const pass = (): void => {
              awaited--;
              next(message);
            };
            if (message instanceof Incoming && !requestStream)
              void message.decodeAhead(allowance.party).then(pass);
            else pass();
          },
          onReceiveHalfClose(next) {
            if (isOver) return;
            clearTimeout(overdue);
            awaited--;
            next();
          },
          onCancel() {
            internals.stream.off('data', onData);
            if (awaited !== 0 || requestStream || responseStream) release();
          },
        }),
      sendMessage(message, next) {
        handled.shift()?.release();
        next(message);
      },
      sendStatus(status, next) {
        release();
        next(status);
      },
    });
    return intercepted;
  };
}
