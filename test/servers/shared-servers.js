import { pingPostgres } from './database.js';
import { splitBrokers } from './environment.js';
import { install } from './install.js';
import { liveBrokerIds } from './kafka-admin.js';
import { startKafka } from './kafka.js';
import { startPostgres } from './postgres.js';
import { pingRedis } from './redis-command.js';
import { startRedis } from './redis.js';

const SERVERS = {
  postgres: { start: () => startPostgres({ fsync: false }), addressOf: ({ url }) => url, ping: pingPostgres },
  redis: { start: startRedis, addressOf: ({ url }) => url, ping: pingRedis },
  kafka: {
    start: startKafka,
    addressOf: ({ brokers }) => brokers.join(','),
    ping: (address) => liveBrokerIds(splitBrokers(address)),
  },
};

/** The servers that a whole suite can share. */
export const SERVER_NAMES = Object.keys(SERVERS);

/**
 * Starts the named servers, installing what they need. They end with this process unless disowned.
 * @param {string[]} names
 * @returns {Promise<Record<string, { address: string, folder: string }>>}
 */
export async function startServers(names) {
  if (names.length === 0) return {};
  await install(names);
  console.error(`Starting ${names.join(', ')}`);
  const started = {};
  for (const name of names) {
    const server = await SERVERS[name].start();
    started[name] = { address: SERVERS[name].addressOf(server), folder: server.folder };
  }
  return started;
}

/** Why a server does not answer at `address`, or undefined if it does. */
export async function problemWith(name, address) {
  try {
    await SERVERS[name].ping(address);
    return undefined;
  } catch (error) {
    // Node gives no message when every address of a host name refuses.
    return error.message || error.code;
  }
}
