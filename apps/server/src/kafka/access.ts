import type { SASLOptions } from 'kafkajs';
import { readFileSetting, type Settings } from '../settings/settings.js';
import type { KafkaAccess } from './brokers.js';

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
