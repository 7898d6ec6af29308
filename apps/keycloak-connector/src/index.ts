export { runConnector } from './connector.js';
export type { KeycloakFlags } from './flags.js';
export { listGroups } from './list-groups.js';
