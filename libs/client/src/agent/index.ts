export { type Needs, NO_RESOURCE, type Place } from '../authority.js';
export {
  NotEntitledError,
  RefusedError,
  SaysoError,
  SignInRequiredError,
  UnavailableError,
} from '../errors.js';
export type { GroupsClaim } from '../token-groups.js';
export type { Requirement, TaskLimit } from '../wire.js';
export { forLangChain, forVercel, type RunSource } from './adapters.js';
export type { ApprovalRequest, AskHuman } from './approvals.js';
export { delegatedFetch, delegatedHeaders } from './credential.js';
export type { Denied } from './denied.js';
export { Harness, type HarnessOptions } from './harness.js';
export type * from './provider.js';
export { clientCredentials, onBehalfOf, tokenExchange, type TokenExchangeOptions } from './providers.js';
export type {
  Caller,
  Narrowing,
  NeededApproval,
  Run,
  RunOptions,
  StreamingTool,
  SubAgentOptions,
  Tool,
} from './run.js';
export type { SavedRun } from './saved-run.js';
export type { User } from './sign-in.js';
export type { Start, TaskOptions } from './task.js';
export type { ProviderOptions } from './token-endpoint.js';
export type * from './tool.js';
