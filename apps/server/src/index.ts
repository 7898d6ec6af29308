export type { Flags } from '#settings';
export { holdStore } from './ops/hold-store.js';
export { runNode } from './run.js';
export { type RunningNode, start } from './start.js';
