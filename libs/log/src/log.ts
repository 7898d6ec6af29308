interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

/** As pino has it. */
export interface Log extends Record<'debug' | 'info' | 'warn' | 'error', LogMethod> {
  child(bindings: object, options?: { level: 'error' }): Log;
}

const nothing = (): void => undefined;

export const NO_LOG: Log = {
  debug: nothing,
  info: nothing,
  warn: nothing,
  error: nothing,
  child: () => NO_LOG,
};
