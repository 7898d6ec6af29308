export { holdStore } from './recovery/hold-store.js';
export type { Flags } from './settings/settings.js';
export { type RunningNode, start } from './start.js';
