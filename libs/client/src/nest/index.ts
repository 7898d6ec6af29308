export {
  type Disagreement,
  Guard,
  GuardError,
  type GuardOptions,
  NO_RESOURCE,
  type VerifiedCaller,
} from '../guard/index.js';
export { Caller, Public, Requires } from './decorators.js';
export { type SaysoAsyncOptions, SaysoModule } from './module.js';
