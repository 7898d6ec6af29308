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
