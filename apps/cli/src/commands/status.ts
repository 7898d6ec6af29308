import type { Command } from 'commander';
import type { AuditTopicState, Status } from '#api';
import { request } from '../connection.js';
import { report, table } from '../output.js';
import { remoteCommand, type RemoteFlags } from '../remote-command.js';

interface Part {
  state: string;
  problem?: string;
}

type Feed = Status['feed'];
type Topic = Feed['topics'][number];

export function addStatus(program: Command): void {
  remoteCommand(program, 'status', {
    summary: 'show the store, Redis, the audit log and the Kafka feed, as one node sees them',
    examples: ['status', 'status --json --url http://127.0.0.1:7720'],
  }).action(async (flags: RemoteFlags) => {
    const status = await request<Status>(flags, { method: 'GET', path: '/v1/status' }, 'feed');
    report(flags, status, [...table(summaryOf(status)), ...offsetsOf(status.feed.topics)]);
  });
}

function summaryOf({ revision, store, storeHold, redis, audit, auditTopic, feed }: Status): string[][] {
  const { openDeadLetters, bypassUntil } = feed;
  return [
    ['revision', revision],
    ['store', describe({ state: store, problem: storeHold })],
    ['redis', describe(redis)],
    ['audit', describe(audit)],
    ...(auditTopic ? [['audit topic', describeTopic(auditTopic)]] : []),
    ['feed', describe({ state: stateOf(feed), problem: feed.problem })],
    ['consumer', describe(feed.consumer)],
    ['dead letters', openDeadLetters > 0 ? `${openDeadLetters}; see "sayso dead-letters list"` : 'none'],
    ...feed.held.map((principal) => ['held', principal]),
    ...(bypassUntil ? [['bypass', `until ${bypassUntil}; checks may miss revocations in Kafka`]] : []),
    ...feed.topics.flatMap(({ gap }) => (gap ? [['gap', gap]] : [])),
    ...feed.warnings.map((warning) => ['warning', warning]),
  ];
}

function stateOf({ current, topics }: Feed): string {
  if (!current) return 'not current';
  return topics.length > 0 ? 'current' : 'off';
}

function describe({ state, problem }: Part): string {
  return problem ? `${state}: ${problem}` : state;
}

function describeTopic({ topic, state, lagSeconds, problem }: AuditTopicState): string {
  const lag = lagSeconds === undefined ? [] : [`${lagSeconds} s behind`];
  return [topic, ...lag, describe({ state, problem })].join(', ');
}

function offsetsOf(topics: readonly Topic[]): string[] {
  const rows = topics.flatMap(({ topic, bulk, partitions }) =>
    partitions.map(({ partition, next, end = '?', lag = '?' }) =>
      [bulk ? `${topic} (bulk)` : topic, partition, next, end, lag].map(String),
    ),
  );
  return rows.length > 0 ? ['', ...table([['TOPIC', 'PARTITION', 'NEXT', 'END', 'LAG'], ...rows])] : [];
}
