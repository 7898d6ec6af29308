import pg from 'pg';
import { Outbox } from '#client/outbox';
import { Publisher } from '#client/publisher';
import { createLog, logWritten, producerAccessOf, readSettings } from '#settings';
import { clientOf, type ConnectionFlags } from './connection.js';

export interface RelayFlags extends ConnectionFlags {
  databaseUrl: string;
  table?: string;
  to?: 'kafka' | 'service';
}

export async function runRelay(flags: RelayFlags): Promise<never> {
  const { databaseUrl: connectionString, table, timeout: timeoutMs } = flags;
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  const settings = readSettings({}, process.env);
  const { to = settings.kafkaBrokers ? 'kafka' : 'service' } = flags;
  const destination =
    to === 'kafka'
      ? new Publisher({ source: 'outbox', ...producerAccessOf(settings), timeoutMs })
      : clientOf(flags);
  const log = await createLog(settings);
  const onError = ({ message }: Error): void => log.error({ problem: message }, 'the relay will try again');
  const timeouts = { connectionTimeoutMillis: timeoutMs, query_timeout: timeoutMs };
  const database = new pg.Pool({ connectionString, max: 1, ...timeouts }).on('error', onError);
  const outbox = new Outbox({ database, table });

  log.info({ to }, 'starting');
  await outbox.relay(destination, { signal: stop.signal, onError });
  log.info('stopped');
  await logWritten();
  process.exit(0);
}
