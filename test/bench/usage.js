// Each figure is of a process and its children, such as a node's workers.
import { readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

function sumOver(pid, read) {
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  return [pid, ...children].reduce((sum, each) => sum + read(each), 0);
}

/** The processor time used so far. */
export const cpuSecondsOf = (pid) =>
  sumOver(pid, (each) => {
    const fields = readFileSync(`/proc/${each}/stat`, 'utf8').split(') ').at(-1).split(' ');
    const [user, system] = fields.slice(11, 13).map(Number);
    return (user + system) / TICKS_PER_SECOND;
  });

const megabytesOf = (field) => (pid) =>
  sumOver(pid, (each) => {
    // A process that has just ended has no such field.
    const [, kib] =
      new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${each}/status`, 'utf8')) ?? [];
    return (kib * 1024) / 1e6;
  });

export const residentMbOf = megabytesOf('VmRSS');
export const peakMbOf = megabytesOf('VmHWM');
