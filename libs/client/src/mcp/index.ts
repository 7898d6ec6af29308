export { type AuthInfo, mcpAuth, mcpAuthForExpress, type McpAuthOptions } from './auth.js';
export { forMcp } from './tools.js';
