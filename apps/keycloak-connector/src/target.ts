import { chunksOf } from '#api';
import type { Sayso, SaysoEvent } from '#client';
import { Publisher } from '#client/publisher';
import { producerAccessOf, type Settings } from '#settings';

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
  const publisher = new Publisher({ source, ...producerAccessOf(settings), timeoutMs });
  return { send: (events) => publisher.publish(events) };
}
