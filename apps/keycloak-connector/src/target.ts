import { chunksOf } from '#api';
import type { Sayso, SaysoEvent } from '#client';
import { Publisher } from '#client/publisher';
import { accessOf, type Settings } from '#settings';

const EVENTS_PER_REQUEST = 1000;

export interface Target {
  /** Resolves once every event is acknowledged. After a failure, any of them may have been written. */
  send(events: readonly SaysoEvent[]): Promise<unknown>;
}

export function serviceTarget(sayso: Sayso): Target {
  return {
    async send(events) {
      for (const chunk of chunksOf(events, EVENTS_PER_REQUEST)) await sayso.send(chunk);
    },
  };
}

export function kafkaTarget(source: string, settings: Settings, timeoutMs: number): Target {
  const { seeds, ssl, sasl } = accessOf(settings);
  if (seeds.length === 0) throw new Error('--to kafka needs SAYSO_KAFKA_BROKERS');
  const kafka = { brokers: [...seeds], ssl, sasl };
  const publisher = new Publisher({ source, topic: settings.kafkaTopics[0], kafka, timeoutMs });
  return { send: (events) => publisher.publish(events) };
}
