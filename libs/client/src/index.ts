export type * from './answers.js';
export { NotEntitledError, RefusedError, SaysoError, UnavailableError } from './errors.js';
export type { RefusalCode, UnavailableCode } from './errors.js';
export type * from './events.js';
export type * from './explanation.js';
export * from './lists.js';
export type * from './preview.js';
export type * from './requests.js';
export { Sayso } from './sayso.js';
