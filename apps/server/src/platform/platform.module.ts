import { type DynamicModule, Module } from '@nestjs/common';
import { FactCache, RedisLink } from '#cache';
import { Store } from '#store';
import { type Settings, SETTINGS_TOKEN } from '../settings/settings.js';
import { Changes } from './changes.js';
import { Lifetime } from './lifetime.js';
import { LOG, type Log } from './log.js';
import { Metrics } from './metrics.js';
import { StoreHold } from './store-hold.js';

/** What is opened before the application, and closed after it. */
export interface Platform {
  readonly settings: Settings;
  readonly log: Log;
  readonly store: Store;
  readonly cache: FactCache;
  readonly redis: RedisLink | undefined;
}

@Module({})
export class PlatformModule {
  static over({ settings, log, store, cache, redis }: Platform): DynamicModule {
    const providers = [
      { provide: SETTINGS_TOKEN, useValue: settings },
      { provide: LOG, useValue: log },
      { provide: Store, useValue: store },
      { provide: FactCache, useValue: cache },
      ...(redis ? [{ provide: RedisLink, useValue: redis }] : []),
      Lifetime,
      Changes,
      Metrics,
      StoreHold,
    ];
    return { module: PlatformModule, global: true, providers, exports: providers };
  }
}
