import { findProgram, runProgram } from '../../servers/programs.js';
import { load, verify } from '../load/index.js';
import { perSecond, progress } from '../report.js';
import { awake } from '../rounds.js';
import { worldOf } from '../world.js';
import { startFloor } from './floor.js';
import { startOpa } from './opa.js';
import { startOpenFga } from './openfga.js';
import { warmSayso } from './sayso.js';
import { startSpiceDb } from './spicedb.js';

/**
 * @typedef {object} System A server in one mode, loaded with the world.
 * @property {string} name
 * @property {'sayso' | 'floor' | 'opa' | 'fresh peer' | 'cached peer'} kind
 * @property {{ pid: number, pause(): void, resume(): void }} server Paused, except within `awake`.
 * @property {import('../load/index.js').Endpoint} endpoint
 * @property {(event: object) => Promise<unknown>} [write] Grants or revokes a role.
 * @property {string[]} [workloads] Those of the comparison that it takes part in, if not all.
 * @property {number} [leadIn] The seconds of load that its caches need, if they expire.
 */

const PEERS = { opa: startOpa, spicedb: startSpiceDb, openfga: startOpenFga };
const ZANZIBARS = ['spicedb', 'openfga'];
export const SYSTEM_NAMES = ['sayso', 'floor', ...Object.keys(PEERS)];

/** How many answers are verified of a peer that reads PostgreSQL. They include the hot ones. */
export const SAMPLE = 2000;

export async function describeSystems({ systems }) {
  const describe = async (name) => {
    if (!systems.includes(name)) return `\`${name}\` was left out`;
    if (!findProgram(name)) return `\`${name}\` is missing from PATH`;
    const args = name === 'spicedb' ? ['version', '--skip-release-check'] : ['version'];
    const version = /\bv?\d+\.\d+\.\d+/.exec(await runProgram(name, args))?.[0];
    return `\`${name}\` is ${version ?? 'a build with no version'}`;
  };
  return `${(await Promise.all(Object.keys(PEERS).map(describe))).join(', ')}.`;
}

/** The node with default settings that several sections share. */
export const sharedSayso = (stage) =>
  stage.once('sayso', () => warmSayso(stage, { profile: 'default', isShared: true }));

/** The floor, if it was chosen, as a list. */
export const floors = (stage) =>
  stage.once('floor', async () => (stage.options.systems.includes('floor') ? [await startFloor(stage)] : []));

const available = ({ options }, names) =>
  names.filter((name) => options.systems.includes(name) && findProgram(name));

/** Each mode of the named peers that were chosen and are installed. */
export async function peers(stage, names = Object.keys(PEERS)) {
  const systems = [];
  for (const name of available(stage, names)) {
    systems.push(...(await stage.once(name, () => startPeer(stage, name, worldOf(stage)))));
  }
  return systems;
}

export async function freshPeers(stage) {
  return (await peers(stage, ZANZIBARS)).filter(({ kind }) => kind === 'fresh peer');
}

/** The fresh peers, on another world. They last for the section. */
export async function freshPeersOn(stage, world) {
  const systems = [];
  for (const name of available(stage, ZANZIBARS)) systems.push(...(await startPeer(stage, name, world)));
  for (const server of new Set(systems.map((system) => system.server))) stage.afterSection(server.stop);
  return systems;
}

async function startPeer(stage, name, world) {
  progress(`Loading the world into ${name}`);
  const modes = await PEERS[name](stage, world);
  for (const { server } of modes) server.pause();
  for (const mode of modes) mode.endpoint = await awake(mode, () => warmUp(stage, mode, world));
  return modes;
}

/** Verifies and warms a mode, and gives its faster endpoint. */
async function warmUp(stage, { name, kind, endpoints }, { wide, hot }) {
  const seconds = stage.options.quick ? 1 : 2;
  await load(endpoints[0], wide, { seconds: 2 * seconds });
  const rates = [];
  for (const endpoint of endpoints) {
    // Hot questions, just asked, so that neither transport gains by what the other left in a cache.
    await verify(endpoint, hot);
    rates.push((await load(endpoint, hot, { seconds })).rate);
  }
  progress(
    `${name}: ${endpoints.map(({ transport }, at) => `${transport} ${perSecond(rates[at])}`).join(', ')}`,
  );
  const faster = endpoints[rates.indexOf(Math.max(...rates))];
  await verify(faster, kind === 'opa' ? wide : wide.slice(0, SAMPLE));
  return faster;
}
