import { type Command, Option } from 'commander';
import type { Provenance } from '#client';
import { segment } from '#client/http';
import { request } from '../connection.js';
import { report } from '../output.js';
import { changeCommand, duration, type RemoteFlags } from '../remote-command.js';

interface BypassFlags extends RemoteFlags {
  /** In milliseconds. */
  for?: number;
  end?: true;
}

const BYPASS = '/v1/feed/bypass';

const pathOf = (topic: string): string => `/v1/feed/topics/${segment(topic)}`;

export function addFeed(program: Command): void {
  const feed = program.command('feed').description('overrule the wait for Kafka, on every node');

  changeCommand(feed, 'bypass', {
    summary: 'for a while, answer checks even if revocations may be waiting in Kafka',
    examples: ['feed bypass --for 15m', 'feed bypass --end'],
  })
    .option('--for <duration>', 'how long, up to 24h', duration)
    .addOption(new Option('--end', 'end the bypass now').conflicts('for'))
    .action((flags: BypassFlags) => (flags.end ? remove(flags, BYPASS, 'ended the bypass') : bypass(flags)));

  changeCommand(feed, 'accept-gap <topic>', {
    summary: 'accept that records were lost; first send again any revocations among them',
    examples: ['feed accept-gap sayso.events'],
  }).action((topic: string, flags: RemoteFlags) =>
    remove(flags, `${pathOf(topic)}/gap`, `accepted the gap in ${topic}`),
  );

  changeCommand(feed, 'forget <topic>', {
    summary: "stop waiting for a topic that is in no node's settings any more",
    examples: ['feed forget legacy.roles'],
  }).action((topic: string, flags: RemoteFlags) => remove(flags, pathOf(topic), `forgot ${topic}`));
}

async function bypass(flags: BypassFlags): Promise<void> {
  if (flags.for === undefined) throw new Error('say how long, as in --for 15m, or --end');
  const call = { method: 'PUT', path: BYPASS, body: JSON.stringify({ forMs: flags.for }) } as const;
  const answer = await request<{ until: string }>(flags, call, 'until');
  report(flags, answer, [`bypassing the feed until ${answer.until}; checks may miss revocations in Kafka`]);
}

async function remove(flags: RemoteFlags, path: string, done: string): Promise<void> {
  const answer = await request<Provenance>(flags, { method: 'DELETE', path }, 'revision');
  report(flags, answer, [`${done} (revision ${answer.revision})`]);
}
