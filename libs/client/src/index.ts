export { NotEntitledError, RefusedError, SaysoError, UnavailableError } from './errors.js';
export { pagesOf } from './lists.js';
export type * from './requests.js';
export { Sayso } from './sayso.js';
export type * from './values.js';
export type * from './wire.js';
