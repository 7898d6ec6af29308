import { parseArgs } from 'node:util';
import { run, start, status, stop } from './commands.js';
import { VARIABLES } from './environment.js';
import { install } from './install.js';
import { SERVER_NAMES } from './shared-servers.js';

const USAGE = `Real PostgreSQL, Redis and Kafka for tests, on loopback and without Docker.

Usage: npm run servers -- <command> [--only ${SERVER_NAMES.join(',')}]

  install           Get the servers and tools that are missing, with apt, Maven and micromamba
  start             Leave the servers running, and print their addresses as export lines
  stop              End the servers that start left, and remove their data
  status            Say which servers answer; exit with 1 unless all do
  run -- <command>  Run a command with the servers named in the environment, else those
                    that start left, else its own, which end with it

Environment: ${Object.values(VARIABLES).join(', ')}`;

class UsageError extends Error {}

function parse(args) {
  try {
    const options = { only: { type: 'string' }, help: { type: 'boolean', short: 'h' } };
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new UsageError(error.message);
  }
}

async function main(args) {
  const { values, positionals } = parse(args);
  if (values.help) return console.log(USAGE);

  const [action, ...command] = positionals;
  const only = values.only?.split(',');
  const unknown = only?.find((name) => !SERVER_NAMES.includes(name));
  if (unknown !== undefined) throw new UsageError(`Unknown server "${unknown}".`);
  if (action !== 'run' && command.length > 0) throw new UsageError(`Unexpected argument "${command[0]}".`);
  const names = [...new Set(only ?? SERVER_NAMES)];

  switch (action) {
    case 'install':
      return install(only);
    case 'start':
      return start(names);
    case 'stop':
      return stop(names);
    case 'status':
      return status(names);
    case 'run':
      if (command.length === 0) throw new UsageError('Give run a command, after "--".');
      return run(names, command);
    default:
      throw new UsageError(action ? `Unknown command "${action}".` : 'Give a command.');
  }
}

try {
  process.exitCode = await main(process.argv.slice(2));
} catch (error) {
  const misused = error instanceof UsageError;
  console.error(misused ? `${error.message}\n\n${USAGE}` : error.message);
  process.exitCode = misused ? 2 : 1;
}
