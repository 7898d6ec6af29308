import {
  type DynamicModule,
  type FactoryProvider,
  Inject,
  Module,
  type ModuleMetadata,
} from '@nestjs/common';
import { GUARDS_METADATA, INTERCEPTORS_METADATA, ROUTE_ARGS_METADATA } from '@nestjs/common/constants.js';
import { ApplicationConfig, MetadataScanner, ModulesContainer } from '@nestjs/core';
import { Guard } from '../guard/guard.js';
import { GUARD_OPTIONS, type GuardOptions } from '../guard/options.js';
import { refuseStrayOptions } from '../http/options.js';
import { callerIn } from './decorators.js';
import { bringCall, OBSERVE_ONLY, refuseUndeclared, supervise } from './enhancers.js';
import { pauseMessages } from './pause-messages.js';

export type SaysoAsyncOptions = Pick<ModuleMetadata, 'imports'> &
  Pick<FactoryProvider<GuardOptions>, 'inject' | 'useFactory'>;

/** Once it is imported, every handler needs `@Requires` or `@Public`, and `Guard` can be injected anywhere. */
@Module({})
export class SaysoModule {
  static forRoot(options: GuardOptions): DynamicModule {
    return SaysoModule.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync(options: SaysoAsyncOptions): DynamicModule {
    refuseStrayOptions(options, ['imports', 'inject', 'useFactory']);
    const { imports, inject, useFactory } = options;
    return {
      module: SaysoModule,
      global: true,
      imports,
      providers: [
        { provide: GUARD_OPTIONS, inject, useFactory },
        {
          provide: Guard,
          inject: [GUARD_OPTIONS],
          useFactory: (made: GuardOptions) => new Guard(made),
        },
      ],
      exports: [Guard],
    };
  }

  constructor(
    @Inject(ApplicationConfig) config: ApplicationConfig,
    @Inject(ModulesContainer) modules: ModulesContainer,
    @Inject(Guard) guard: Guard,
  ) {
    const guards = guard.observeOnly ? [pauseMessages] : [pauseMessages, refuseUndeclared];
    // Nest adds each APP_INTERCEPTOR after it has built the modules, so this one is outside them all.
    config.useGlobalGuards(...guards);
    config.useGlobalInterceptors(supervise);

    // A microservice that is connected without `inheritAppConfig` has no global enhancers.
    const controllers = [...modules.values()].flatMap((module) => [...module.controllers.values()]);
    for (const { metatype } of controllers) {
      if (!metatype) continue;
      enhance(metatype, GUARDS_METADATA, (theirs) => [...guards, ...theirs]);
      enhance(metatype, INTERCEPTORS_METADATA, (theirs) => [supervise, ...theirs]);
      const methods = metatype.prototype as Record<string, object>;
      for (const name of new MetadataScanner().getAllMethodNames(methods)) {
        enhance(methods[name] as object, INTERCEPTORS_METADATA, (theirs) => [...theirs, bringCall]);
        if (Reflect.getMetadata(OBSERVE_ONLY, methods[name] as object) ?? guard.observeOnly)
          refuseCaller(metatype, name);
      }
    }
  }
}

/** At the start, since each of its requests would fail. */
function refuseCaller(controller: { name: string }, method: string): void {
  const parameters = (Reflect.getMetadata(ROUTE_ARGS_METADATA, controller, method) ?? {}) as Record<
    string,
    { factory?: unknown }
  >;
  if (!Object.values(parameters).some(({ factory }) => factory === callerIn)) return;
  throw new Error(`${controller.name}.${method} has @Caller, but with observeOnly nobody is authenticated`);
}

function enhance(target: object, key: string, arrange: (theirs: unknown[]) => unknown[]): void {
  const theirs = (Reflect.getMetadata(key, target) ?? []) as unknown[];
  Reflect.defineMetadata(key, [...new Set(arrange(theirs))], target);
}
