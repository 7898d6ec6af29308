import type { Flags } from '#settings';
import { start } from './start.js';

/** Runs a node as this process, until a signal stops it. */
export async function runNode(flags: Flags): Promise<never> {
  const signalled = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  const node = await start(flags);
  await signalled;
  await node.stop();
  // A mapper may have left a connection or a timer of its own.
  process.exit();
}
