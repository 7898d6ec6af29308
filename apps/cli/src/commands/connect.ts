import { type Command, InvalidArgumentError, Option } from 'commander';
import type { KeycloakFlags } from '#keycloak-connector';
import { optionsOf } from '../connection.js';
import { report, table } from '../output.js';
import { duration, remoteCommand, type RemoteFlags } from '../remote-command.js';

const ENVIRONMENT = `
The client's secret comes from SAYSO_KEYCLOAK_CLIENT_SECRET. Kafka is reached by the
same SAYSO_KAFKA_* variables as a node's, and its first topic gets the events.`;

/** A timer that is set for much longer fires at once. */
const LONGEST_INTERVAL = '7d';

export function addConnect(program: Command): void {
  const connect = program.command('connect').description('keep Sayso in step with an identity system');
  remoteCommand(connect, 'keycloak', {
    summary: "follow a realm's users, groups and realm roles",
    examples: [
      'connect keycloak --keycloak-url https://id.example.com --realm acme',
      'connect keycloak --keycloak-url https://id.example.com --realm acme --list-groups',
    ],
  })
    .requiredOption('--keycloak-url <url>', "Keycloak's address, without /realms")
    .requiredOption('--realm <name>', 'the realm to follow')
    .option('--client-id <id>', 'the confidential client to sign in as', 'sayso-connector')
    .option('--allow-insecure-http', 'accept a Keycloak on plain HTTP beyond this machine')
    .option('--source <name>', 'names its events, hold and groups (default keycloak:<realm>)')
    .addOption(
      new Option('--to <target>', 'where to publish (default kafka, if SAYSO_KAFKA_BROKERS is set)').choices([
        'kafka',
        'service',
      ]),
    )
    .option('--state <file>', 'its record and cursor (default keycloak-<realm>.db in the data folder)')
    .addOption(interval('--poll <duration>', 'how often to ask for admin events', '250ms'))
    .addOption(interval('--reconcile <duration>', 'how often to read the whole realm', '15m'))
    .option('--list-groups', "print each group's and role's id in Sayso, and publish nothing")
    .addHelpText('after', ENVIRONMENT)
    .action(async (flags: KeycloakFlags & RemoteFlags & { listGroups?: true }) => {
      // Loaded only here, so that the other commands start without the drivers.
      const { listGroups, runConnector } = await import('#keycloak-connector');
      if (!flags.listGroups) return runConnector(flags, () => optionsOf(flags));
      const items = await listGroups(flags);
      const rows = items.map(({ group, kind, name }) => [group, kind, name]);
      report(flags, { items }, table([['GROUP', 'KIND', 'NAME'], ...rows]));
    });
}

function interval(usage: string, about: string, fallback: string): Option {
  return new Option(usage, about).default(duration(fallback), fallback).argParser((text) => {
    if (duration(text) <= duration(LONGEST_INTERVAL)) return duration(text);
    throw new InvalidArgumentError(`It must be at most ${LONGEST_INTERVAL}.`);
  });
}
