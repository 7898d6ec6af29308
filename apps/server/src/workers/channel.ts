import { type ErrorCode, messageOf, SaysoError } from '#api';

/** The methods of an object in another process. */
export type Remote<Methods> = {
  [Name in keyof Methods]: Methods[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

interface Failure {
  readonly message: string;
  readonly code?: ErrorCode;
  readonly index?: number | undefined;
  readonly retryAfter?: number | undefined;
}

type Message =
  | [kind: 'call', id: number, method: string, args: unknown[]]
  | [kind: 'result', id: number, result: unknown]
  | [kind: 'failure', id: number, failure: Failure];

/** Either end of a child process's IPC, with `advanced` serialization. */
export interface Port {
  send(message: Message[], callback: (error: Error | null) => void): unknown;
  on(event: 'message', listener: (message: unknown) => void): unknown;
  on(event: 'disconnect', listener: () => void): unknown;
}

/** Offers `own` to the other end, and gives that one's methods. Calls and results that are made together share a message. */
export function connect<Other>(port: Port, own: object): Remote<Other> {
  const open = new Map<number, { resolve: (result: unknown) => void; reject: (error: Error) => void }>();
  const outbox: Message[] = [];
  let lastId = 0;

  const failAll = (): void => {
    for (const { reject } of open.values())
      reject(new SaysoError('unavailable', 'a process of this node has ended'));
    open.clear();
  };
  const post = (message: Message): void => {
    if (outbox.push(message) > 1) return;
    process.nextTick(() => port.send(outbox.splice(0), (error) => error && failAll()));
  };
  const serve = async (id: number, method: string, args: unknown[]): Promise<void> => {
    try {
      post(['result', id, await Reflect.apply(Reflect.get(own, method) as () => unknown, own, args)]);
    } catch (error) {
      const { code, index, retryAfter } = error instanceof SaysoError ? error : ({} as Partial<Failure>);
      post(['failure', id, { message: messageOf(error), code, index, retryAfter }]);
    }
  };

  port.on('disconnect', failAll);
  port.on('message', (messages) => {
    for (const message of Array.isArray(messages) ? (messages as Message[]) : []) {
      const [kind, id] = message;
      if (kind === 'call') void serve(id, message[2], message[3]);
      else if (kind === 'result') open.get(id)?.resolve(message[2]);
      else open.get(id)?.reject(errorOf(message[2]));
      if (kind !== 'call') open.delete(id);
    }
  });
  const caller =
    (method: string | symbol) =>
    (...args: unknown[]) =>
      new Promise((resolve, reject) => {
        open.set(++lastId, { resolve, reject });
        post(['call', lastId, String(method), args]);
      });
  return new Proxy({}, { get: (_, method) => caller(method) }) as Remote<Other>;
}

function errorOf({ code, message, ...particulars }: Failure): Error {
  return code ? new SaysoError(code, message, particulars) : new Error(message);
}
