/** The settings and how each is read. The CLI builds its flags from this, so it loads no library. */
import { DURATION_RULE, millisecondsOf } from '#api/duration';

export interface Setting<Value> {
  readonly about: string;
  /** Stands for the value in `--help`. */
  readonly hint: string;
  readonly default?: string;
  /** Throws with what the value must be. Never repeats it, as it may be a secret. */
  readonly parse: (text: string) => Value;
}

function must(expectation: string): never {
  throw new Error(`must be ${expectation}`);
}

const text = (value: string): string => value;

const port = (value: string): number =>
  /^\d+$/.test(value) && Number(value) <= 65_535 ? Number(value) : must('a port number from 0 to 65535');

const positive = (value: string): number =>
  /^\d+(\.\d+)?$/.test(value) && Number(value) > 0 ? Number(value) : must('a number above 0');

const count = (value: string): number =>
  /^[1-9]\d{0,8}$/.test(value) ? Number(value) : must('a whole number above 0');

const oneOf =
  <Choice extends string>(...choices: Choice[]) =>
  (value: string): Choice =>
    choices.find((choice) => choice.toLowerCase() === value.toLowerCase()) ??
    must(`one of ${choices.join(', ')}`);

const flag = (value: string): boolean => oneOf('true', 'false')(value) === 'true';

const urlOf =
  (...schemes: string[]) =>
  (value: string): string =>
    schemes.some((scheme) => value.startsWith(`${scheme}://`))
      ? value
      : must(`a ${schemes.join(':// or ')}:// URL`);

const origin = (value: string): string =>
  /^https?:\/\/[^/?#@]+\/?$/.test(value) && URL.canParse(value)
    ? new URL(value).origin
    : must('an http:// or https:// URL without a path');

const listOf =
  (item: RegExp, expectation: string) =>
  (value: string): string[] => {
    const items = value.split(',').map((entry) => entry.trim());
    return items.every((entry) => item.test(entry))
      ? [...new Set(items)]
      : must(`${expectation}, comma-separated`);
  };

const TOPIC = /^[\w.-]{1,249}$/;

const topic = (value: string): string => (TOPIC.test(value) ? value : must('one Kafka topic name'));

const topics = listOf(TOPIC, 'Kafka topic names');

const secret = (value: string): string =>
  /^[\x21-\x7e]+$/.test(value) ? value : must('printable ASCII without spaces');

/** In milliseconds. */
export const parseDuration = (value: string): number => millisecondsOf(value) || must(DURATION_RULE);

const deadline = (value: string): number =>
  parseDuration(value) <= 60_000 ? parseDuration(value) : must('at most 60s');

export const SETTINGS = {
  host: { about: 'address to listen on', hint: 'address', default: '127.0.0.1', parse: text },
  httpPort: { about: 'HTTP port; 0 takes a free one', hint: 'port', default: '7710', parse: port },
  grpcPort: { about: 'gRPC port; 0 takes a free one', hint: 'port', default: '7711', parse: port },
  cores: {
    about: 'processes that answer checks over HTTP; else one for each core and 512 MB, up to 8',
    hint: 'count',
    parse: (value: string): number => (count(value) <= 64 ? count(value) : must('at most 64')),
  },
  tlsCert: { about: 'PEM certificate chain; turns on TLS for HTTP and gRPC', hint: 'file', parse: text },
  tlsKey: { about: 'PEM private key of that certificate', hint: 'file', parse: text },
  publicUrl: {
    about: "the origin that AuthZEN and SCIM name in links; else the request's own",
    hint: 'url',
    parse: origin,
  },
  dataDir: {
    about: 'folder for the SQLite file and admin.key',
    hint: 'folder',
    default: '.sayso',
    parse: text,
  },
  adminKey: {
    about: "this node's admin key; else one is generated and kept in admin.key",
    hint: 'key',
    parse: secret,
  },
  databaseUrl: {
    about: 'PostgreSQL primary; else SQLite',
    hint: 'url',
    parse: urlOf('postgres', 'postgresql'),
  },
  redisUrl: {
    about: 'Redis, as a cache level that nodes share',
    hint: 'url',
    parse: urlOf('redis', 'rediss'),
  },
  cacheMb: {
    about: 'memory for cached records, in each process',
    hint: 'megabytes',
    default: '128',
    parse: positive,
  },
  kafkaBrokers: {
    about: 'Kafka brokers',
    hint: 'host:port,...',
    parse: listOf(/^[^\s/]+:\d{1,5}$/, 'host:port pairs'),
  },
  kafkaTopics: {
    about: 'topics to consume and wait for',
    hint: 'topic,...',
    default: 'sayso.events',
    parse: topics,
  },
  kafkaBulkTopics: { about: 'topics to consume but never wait for', hint: 'topic,...', parse: topics },
  kafkaConsume: {
    about: 'whether this node applies records',
    hint: 'true|false',
    default: 'true',
    parse: flag,
  },
  kafkaMapper: { about: 'ES module that turns records into events', hint: 'file', parse: text },
  kafkaOnRefused: {
    about: 'with continue, a refused record that may take access away holds no check',
    hint: 'hold|continue',
    default: 'hold',
    parse: oneOf('hold', 'continue'),
  },
  kafkaTls: { about: 'connect to Kafka over TLS', hint: 'true|false', parse: flag },
  kafkaTlsCa: {
    about: "PEM certificates to trust for Kafka, in place of the system's",
    hint: 'file',
    parse: text,
  },
  kafkaTlsCert: { about: 'PEM client certificate for Kafka', hint: 'file', parse: text },
  kafkaTlsKey: { about: 'PEM private key of that certificate', hint: 'file', parse: text },
  kafkaSaslMechanism: {
    about: 'plain, scram-sha-256 or scram-sha-512',
    hint: 'mechanism',
    parse: oneOf('plain', 'scram-sha-256', 'scram-sha-512'),
  },
  kafkaSaslUsername: { about: 'SASL user name', hint: 'name', parse: text },
  kafkaSaslPassword: { about: 'SASL password', hint: 'password', parse: text },
  ssfIssuers: {
    about: 'YAML or JSON that lists the Shared Signals transmitters to trust',
    hint: 'file',
    parse: text,
  },
  waitForFeed: {
    about: 'which reads wait for the feed unless they say',
    hint: 'delegated|all|none',
    default: 'delegated',
    parse: oneOf('delegated', 'all', 'none'),
  },
  audit: {
    about: 'which decisions to record',
    hint: 'delegated|all|none',
    default: 'delegated',
    parse: oneOf('delegated', 'all', 'none'),
  },
  auditBuffered: {
    about: "with true, an agent's allow does not wait for its audit entry, which a crash can then lose",
    hint: 'true|false',
    default: 'false',
    parse: flag,
  },
  auditBufferMb: {
    about: 'memory for audit entries not yet written, beyond which audited checks are refused',
    hint: 'megabytes',
    default: '32',
    parse: positive,
  },
  auditOmit: {
    about:
      "values of a check that its audit entry leaves out, such as 'context.ssn' or 'properties.principal'",
    hint: 'place,...',
    parse: listOf(
      /^(context(\.[^.]+)*|properties(\.(principal|resource|action)(\.[^.]+)*)?)$/,
      'places in context, properties.principal, properties.resource or properties.action',
    ),
  },
  auditRetention: {
    about: 'how long audit entries and history are kept',
    hint: 'duration',
    default: '90d',
    parse: parseDuration,
  },
  auditTopic: { about: 'Kafka topic to send decisions and changes to', hint: 'topic', parse: topic },
  scimPrincipal: {
    about: "the attribute that gives a new SCIM user's principal",
    hint: 'externalId|userName',
    default: 'externalId',
    parse: oneOf('externalId', 'userName'),
  },
  scimGroup: {
    about: "the attribute that gives a new SCIM group's id",
    hint: 'displayName|externalId',
    default: 'displayName',
    parse: oneOf('displayName', 'externalId'),
  },
  feedDeadline: {
    about: 'how long a read waits for the feed',
    hint: 'duration',
    default: '2s',
    parse: deadline,
  },
  maxStale: {
    about: "the most that a read's maxStaleMs counts for",
    hint: 'duration',
    default: '60s',
    parse: parseDuration,
  },
  maxWaitingReads: {
    about: 'checks in progress beyond which more are refused',
    hint: 'count',
    default: '20000',
    parse: count,
  },
  changeRetention: {
    about: 'how long the change log is kept',
    hint: 'duration',
    default: '1d',
    parse: parseDuration,
  },
  eventIdRetention: {
    about: 'how long event ids are kept for de-duplication',
    hint: 'duration',
    default: '7d',
    parse: parseDuration,
  },
  logLevel: {
    about: 'debug, info, warn, error or silent',
    hint: 'level',
    default: 'info',
    parse: oneOf('debug', 'info', 'warn', 'error', 'silent'),
  },
} as const satisfies Record<string, Setting<unknown>>;

export type SettingName = keyof typeof SETTINGS;

export const flagOf = (name: string): string => `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`;

export const variableOf = (name: string): string => `SAYSO_${name.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
