export type { Identity, VerifiedCaller } from './caller.js';
export { auth0, type ClaimsPreset, entra, keycloak, okta, rfc9068, type TokenFacts } from './claims.js';
export { GuardError, type GuardErrorCode, type GuardProblem } from './guard-error.js';
export { Guard } from './guard.js';
export type { HeaderReader, IncomingRequest } from './headers.js';
export { callerOf, expressErrorHandler, fastifyErrorHandler, forExpress, forFastify } from './middleware.js';
export type { RoutedRequest } from './middleware.js';
export type { GuardOptions } from './options.js';
export type { Declaration, FilterRequirement, Placement, Requirements } from './requirements.js';
