import { readFileSync } from 'node:fs';
import { availableParallelism, totalmem } from 'node:os';

/** The main process relays every barrier and audit entry, so more would wait for it. */
const MOST = 8;
const BYTES_PER_PROCESS = 512 * 1024 * 1024;

/** Node.js 20 does not count a container's quota. */
function quotaOfCores(): number {
  try {
    const [quota, period] = readFileSync('/sys/fs/cgroup/cpu.max', 'utf8').split(' ').map(Number);
    return Math.ceil(Number(quota) / Number(period)) || Infinity;
  } catch {
    return Infinity;
  }
}

/** How many processes this machine or container has cores and memory for. */
export function usableCores(): number {
  const memory = Math.min(process.constrainedMemory() || Infinity, totalmem());
  return Math.max(
    Math.min(availableParallelism(), quotaOfCores(), Math.floor(memory / BYTES_PER_PROCESS), MOST),
    1,
  );
}
