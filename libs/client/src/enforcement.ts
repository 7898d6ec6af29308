/** For the MCP proxy, which is a guard and a harness in one. Not among the package's exports. */
export { asDenied } from './agent/denied.js';
export { resultWithout } from './agent/secrecy.js';
export { RevocationWatcher } from './agent/revocation-watcher.js';
export { judge, metered } from './authority.js';
export { shownArguments } from './call-arguments.js';
export { errorFor } from './guard/denials.js';
export * from './guard/index.js';
export { type AuthInfo, mcpAuth, responseOf } from './mcp/auth.js';
