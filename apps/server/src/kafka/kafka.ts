import { Inject, Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { type Settings, SETTINGS_TOKEN } from '../settings/settings.js';
import { accessOf } from './access.js';
import { Brokers, type KafkaAccess } from './brokers.js';
import { Surveyor } from './surveyor.js';

/** The least that the promise holds with. Counting a weaker topic so keeps a rolling restart from refusing checks. */
export const SAFE_MIN_INSYNC = 2;

/** This node's way to Kafka. Each user gets connections of its own, so that none waits behind another. */
@Injectable()
export class Kafka implements OnApplicationShutdown {
  /** Each topic's `min.insync.replicas`, once it has been read. */
  readonly minInsync = new Map<string, number>();
  private readonly access: KafkaAccess;
  private readonly opened: Brokers[] = [];

  constructor(@Inject(SETTINGS_TOKEN) settings: Settings) {
    this.access = accessOf(settings);
  }

  get configured(): boolean {
    return this.access.seeds.length > 0;
  }

  connect(): Brokers {
    const brokers = new Brokers(this.access);
    this.opened.push(brokers);
    return brokers;
  }

  surveyor(): Surveyor {
    return new Surveyor(this.connect(), (topic) => Math.max(this.minInsync.get(topic) ?? 0, SAFE_MIN_INSYNC));
  }

  onApplicationShutdown(): void {
    for (const brokers of this.opened) brokers.close();
  }
}
