import type { Runtime } from './runtime/runtime.js';
import type { Changes } from './store/changes.js';
import type { Store } from './store/store.js';

export class Compaction {
  constructor(
    readonly store: Store,
    readonly changes: Changes,
    readonly runtime: Runtime,
  ) {}

  start(): void {
    return;
  }
}
