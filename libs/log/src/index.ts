/** What the engine and the services log through. It names no logger: `#settings` makes one. */
export * from './log.js';
export * from './trouble.js';
