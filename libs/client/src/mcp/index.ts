export { type AuthInfo, mcpAuth, mcpAuthForExpress, type McpAuthOptions } from './auth.js';
export { checkedCallback, installInMcp, type InstallInMcpOptions, publicCallback } from './install.js';
export { forMcp } from './tools.js';
