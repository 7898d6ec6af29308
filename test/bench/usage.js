import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

/** The processor time that a process has used so far. */
export function cpuSecondsOf(pid) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  const [user, system] = fields.slice(11, 13).map(Number);
  return (user + system) / TICKS_PER_SECOND;
}

function megabytesOf(pid, field) {
  // A process that has just ended has no such field.
  const [, kib] = new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8')) ?? [];
  return (kib * 1024) / 1e6;
}

export const residentMbOf = (pid) => megabytesOf(pid, 'VmRSS');
export const peakMbOf = (pid) => megabytesOf(pid, 'VmHWM');
