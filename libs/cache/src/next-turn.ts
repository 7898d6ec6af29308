import timers from 'node:timers';

// Taken once, so that a test's fake timers do not stop an engine that runs inside it.
const { setImmediate } = timers;

/** Lets the event loop take in what has arrived. */
export const nextTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
