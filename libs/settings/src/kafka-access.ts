import type { SASLOptions } from 'kafkajs';
import { readFileSetting, type Settings } from './settings.js';

export interface KafkaAccess {
  /** Each as `host:port`. */
  readonly seeds: readonly string[];
  readonly ssl: { ca?: Buffer; cert?: Buffer; key?: Buffer } | undefined;
  readonly sasl: SASLOptions | undefined;
}

export function accessOf(settings: Settings): KafkaAccess {
  const [ca, cert, key] = (['kafkaTlsCa', 'kafkaTlsCert', 'kafkaTlsKey'] as const).map((name) =>
    readFileSetting(settings, name),
  );
  const {
    kafkaSaslMechanism: mechanism,
    kafkaSaslUsername: username,
    kafkaSaslPassword: password,
  } = settings;
  return {
    seeds: settings.kafkaBrokers ?? [],
    ssl: (settings.kafkaTls ?? ca ?? cert) ? { ca, cert, key } : undefined,
    sasl: mechanism && ({ mechanism, username, password } as SASLOptions),
  };
}

/** For a program that publishes to the feed, by a node's settings. */
export function producerAccessOf(settings: Settings): {
  topic: string | undefined;
  kafka: Omit<KafkaAccess, 'seeds'> & { brokers: string[] };
} {
  const { seeds, ssl, sasl } = accessOf(settings);
  if (seeds.length === 0) throw new Error('--to kafka needs SAYSO_KAFKA_BROKERS');
  return { topic: settings.kafkaTopics[0], kafka: { brokers: [...seeds], ssl, sasl } };
}
