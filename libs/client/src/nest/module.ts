import {
  type DynamicModule,
  type FactoryProvider,
  Inject,
  Module,
  type ModuleMetadata,
} from '@nestjs/common';
import { GUARDS_METADATA, INTERCEPTORS_METADATA } from '@nestjs/common/constants.js';
import { ApplicationConfig, MetadataScanner, ModulesContainer } from '@nestjs/core';
import { Guard } from '../guard/guard.js';
import type { GuardOptions } from '../guard/options.js';
import { bringCall, refuseUndeclared, supervise } from './enhancers.js';
import { holdMessages } from './hold-messages.js';

export type SaysoAsyncOptions = Pick<ModuleMetadata, 'imports'> &
  Pick<FactoryProvider<GuardOptions>, 'inject' | 'useFactory'>;

const OPTIONS = Symbol('GuardOptions');
const GUARDS = [holdMessages, refuseUndeclared];

/** Once it is imported, every handler needs `@Requires` or `@Public`, and `Guard` can be injected anywhere. */
@Module({})
export class SaysoModule {
  static forRoot(options: GuardOptions): DynamicModule {
    return SaysoModule.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync({ imports, inject, useFactory }: SaysoAsyncOptions): DynamicModule {
    return {
      module: SaysoModule,
      global: true,
      imports,
      providers: [
        { provide: OPTIONS, inject, useFactory },
        { provide: Guard, inject: [OPTIONS], useFactory: (options: GuardOptions) => new Guard(options) },
      ],
      exports: [Guard],
    };
  }

  constructor(
    @Inject(ApplicationConfig) config: ApplicationConfig,
    @Inject(ModulesContainer) modules: ModulesContainer,
  ) {
    // Nest adds each APP_INTERCEPTOR after it has built the modules, so this one is outside them all.
    config.useGlobalGuards(...GUARDS);
    config.useGlobalInterceptors(supervise);

    // A microservice that is connected without `inheritAppConfig` has no global enhancers.
    const controllers = [...modules.values()].flatMap((module) => [...module.controllers.values()]);
    for (const { metatype } of controllers) {
      if (!metatype) continue;
      enhance(metatype, GUARDS_METADATA, (theirs) => [...GUARDS, ...theirs]);
      enhance(metatype, INTERCEPTORS_METADATA, (theirs) => [supervise, ...theirs]);
      const methods = metatype.prototype as Record<string, object>;
      for (const name of new MetadataScanner().getAllMethodNames(methods)) {
        enhance(methods[name] as object, INTERCEPTORS_METADATA, (theirs) => [...theirs, bringCall]);
      }
    }
  }
}

function enhance(target: object, key: string, arrange: (theirs: unknown[]) => unknown[]): void {
  const theirs = (Reflect.getMetadata(key, target) ?? []) as unknown[];
  Reflect.defineMetadata(key, [...new Set(arrange(theirs))], target);
}
