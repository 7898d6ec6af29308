import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { Daemon } from '../../servers/daemon.js';
import { launchInFolder, liveProcesses } from '../../servers/folder.js';
import { freePort, LOOPBACK } from '../../servers/ports.js';
import { requireProgram } from '../../servers/programs.js';
import { typeOf } from '../world.js';

/** All three peers are written in Go, and this trades memory for less time in its collector. */
const GO_TUNING = 'GOGC=400';

export const freeAddress = async () => `${LOOPBACK}:${await freePort()}`;

export const flagsOf = (flags) => Object.entries(flags).map(([name, value]) => `--${name}=${value}`);

/** Runs a peer until the run ends, unless it is stopped before. It inherits no variable, so none can turn on telemetry or a port. */
export async function startPeerServer(stage, name, args, probe) {
  const server = await launchInFolder(name, async (folder) => {
    // A server is recognised by the folder on its command line.
    const program = join(folder, name);
    await symlink(requireProgram(name), program);
    const variables = [GO_TUNING, `HOME=${folder}`, `TMPDIR=${folder}`];
    const daemon = new Daemon({
      name,
      folder,
      program: 'env',
      args: ['-i', ...variables, program, ...args],
      probe,
    });
    await daemon.start();
    return { pid: liveProcesses(folder)[0].pid, pause: () => daemon.pause(), resume: () => daemon.resume() };
  });
  stage.defer(server.stop);
  return server;
}

/** What an event is about, as Zanzibar's descendants say it. A group as a subject stands for its members. */
export function tupleOf({ type, data: { principal, group, subgroup, role, resource, parent, link, to } }) {
  const named = (id) => ({ type: typeOf(id), id });
  if (type === 'resource.upserted')
    return parent && { object: named(resource), relation: 'parent', subject: named(parent) };
  if (type === 'member.added')
    return { object: named(group), relation: 'member', subject: named(principal ?? subgroup) };
  if (type === 'link.added') return { object: named(resource), relation: link, subject: named(to) };
  return { object: named(resource), relation: role, subject: named(principal ?? group) };
}

export const tuplesOf = (world) => Array.from(world.events(), tupleOf).filter(Boolean);
