import { type Command, Option } from 'commander';
import { examples, remoteCommand } from '../remote-command.js';
import type { RelayFlags } from '../run-relay.js';

const TABLE = ['--table <name>', 'the outbox, with or without its schema (default sayso_outbox)'] as const;

export function addOutbox(program: Command): void {
  const outbox = program.command('outbox').description('send the events that your own transactions commit');

  outbox
    .command('schema')
    .description("print the SQL that creates the outbox's table")
    .addHelpText('after', examples('outbox schema | psql "$DATABASE_URL"'))
    .option(...TABLE)
    .action(async ({ table }: { table?: string }) => {
      const { outboxSchema } = await import('#client/outbox');
      process.stdout.write(outboxSchema(table));
    });

  remoteCommand(outbox, 'relay', {
    summary: "send the outbox's events to Kafka or a node, in the order of their commits",
    examples: ['outbox relay', 'outbox relay --to service --table app.sayso_outbox'],
  })
    .addOption(
      new Option('--database-url <url>', "your own PostgreSQL database, and not Sayso's")
        .env('DATABASE_URL')
        .makeOptionMandatory(),
    )
    .option(...TABLE)
    .addOption(
      new Option('--to <target>', 'where to send (default kafka, if SAYSO_KAFKA_BROKERS is set)').choices([
        'kafka',
        'service',
      ]),
    )
    .action(async (flags: RelayFlags) => {
      // Loaded only here, so that the other commands start without the drivers.
      const { runRelay } = await import('../run-relay.js');
      await runRelay(flags);
    });
}
