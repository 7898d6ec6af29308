import type { Provider } from '../agent/provider.js';
import { Guard } from '../guard/guard.js';
import { GUARD_OPTIONS, type GuardOptions } from '../guard/options.js';
import { refuseStrayOptions } from '../http/options.js';
import { Transport } from '../http/transport.js';
import type { SaysoOptions } from '../requests.js';
import { Sayso } from '../sayso.js';
import type { Time } from '../values.js';
import type { SaysoEvent } from '../wire.js';
import { Clock } from './clock.js';
import { createIssuer, type TokenOptions } from './issuer.js';
import { createService } from './service.js';

export interface TestKitOptions {
  /** As an object, or the text of your YAML file. */
  policy: string | object;
  events?: readonly SaysoEvent[];
  /** Stops the clock at this time. */
  now?: Time;
  /** The agent that `provider` issues tokens to. By default `assistant`. */
  actor?: string;
  /** More options for the guard, such as your `authenticate` hook. */
  guard?: Pick<
    GuardOptions,
    | 'authenticate'
    | 'machines'
    | 'trustedWorkers'
    | 'requireRun'
    | 'observeOnly'
    | 'onDisagreement'
    | 'onError'
  >;
}

/** Nest's `TestingModuleBuilder`, by its shape. */
export interface OverridingBuilder {
  overrideProvider(token: unknown): { useValue(value: unknown): unknown };
}

export interface TestKit {
  /** A real client, whose requests never leave the process. */
  readonly sayso: Sayso;
  readonly guard: Guard;
  readonly guardOptions: GuardOptions;
  /** For a harness. It grants every scope, in tokens that `guard` accepts. */
  readonly provider: Provider;
  readonly clock: Clock;
  tokenFor(principal: string, options?: TokenOptions): Promise<string>;
  setPolicy(policy: string | object): Promise<void>;
  /** While it is on, every call fails as it does when Sayso cannot be reached. */
  setOutage(isOn: boolean): void;
  /** Gives `SaysoModule` this kit's options, and replaces your own `Sayso` provider, if you have one. */
  override<Builder extends OverridingBuilder>(builder: Builder): Builder;
}

/**
 * A Sayso in memory, which decides by the server's own code.
 *
 * @example
 * const kit = await createTestKit({ policy, events });
 * const token = await kit.tokenFor('u_read', { actor: 'assistant', scopes: ['members:invite'] });
 */
export async function createTestKit(options: TestKitOptions): Promise<TestKit> {
  refuseStrayOptions(options, ['policy', 'events', 'now', 'actor', 'guard']);
  const clock = new Clock();
  if (options.now !== undefined) clock.set(options.now);
  const serve = createService(() => clock.now().getTime());
  let isOut = false;
  const connection: SaysoOptions = {
    url: 'https://sayso.invalid',
    key: 'test-kit',
    fetch: (url, init) =>
      isOut ? Promise.reject(new Error('the outage is on')) : serve(new Request(url, init)),
  };

  const sayso = new Sayso(connection);
  const {
    guardOptions: issuing,
    provider,
    tokenFor,
  } = await createIssuer(clock, options.actor ?? 'assistant');
  const guardOptions = { sayso, ...issuing, onError: () => undefined, ...options.guard };
  const kit: TestKit = {
    ...{ sayso, guard: new Guard(guardOptions), guardOptions, provider, clock, tokenFor },
    async setPolicy(policy) {
      const body = typeof policy === 'string' ? policy : JSON.stringify(policy);
      await new Transport(connection).text({ method: 'PUT', path: '/v1/policy', body });
    },
    setOutage: (isOn) => void (isOut = isOn),
    override(builder) {
      builder.overrideProvider(GUARD_OPTIONS).useValue(guardOptions);
      builder.overrideProvider(Sayso).useValue(sayso);
      return builder;
    },
  };
  await kit.setPolicy(options.policy);
  if (options.events) await sayso.send(options.events);
  return kit;
}
