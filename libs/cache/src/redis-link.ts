import { EventEmitter } from 'node:events';
import type { Redis } from 'ioredis';
import { messageOf } from '#api';

const CHANNEL = 'sayso:changed';
const COMMAND_TIMEOUT_MS = 100;
const REST_AFTER_FAILURE_MS = 1000;
const ENTRY_LIFETIME_S = 24 * 60 * 60;

/** Redis, made optional: no call here rejects or waits for long, whatever state the server is in. */
export class RedisLink extends EventEmitter<{ changed: []; problem: [string | undefined] }> {
  private lastProblem: string | undefined;
  private restingUntil = 0;

  private constructor(
    private readonly commands: Redis,
    private readonly subscriber: Redis,
  ) {
    super();
    this.setMaxListeners(0);
    commands.on('error', (error) => this.report(messageOf(error))).on('ready', () => this.report(undefined));
    subscriber
      .on('error', () => undefined) // The other connection reports the same.
      .on('ready', () => void subscriber.subscribe(CHANNEL).catch(() => subscriber.disconnect(true)))
      .on('message', () => this.emit('changed'));
  }

  static async create(url: string): Promise<RedisLink> {
    const { Redis } = await import('ioredis');
    // By default ioredis queues commands while it is offline, without limit, and sends them later.
    const options = {
      lazyConnect: true,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      autoResubscribe: false,
      maxRetriesPerRequest: 0,
      connectTimeout: 1000,
      socketTimeout: 2000,
      disconnectTimeout: 0,
      retryStrategy: () => 500,
    };
    return new RedisLink(new Redis(url, options), new Redis(url, options));
  }

  /** Why Redis is not being used, if it is not. */
  get problem(): string | undefined {
    return this.lastProblem ?? (this.commands.status === 'ready' ? undefined : 'not connected');
  }

  /** Resolves after the first attempt, whether or not it succeeded. Attempts go on in the background. */
  async connect(): Promise<void> {
    await Promise.allSettled([this.commands.connect(), this.subscriber.connect()]);
  }

  async get(keys: string[]): Promise<(string | null)[]> {
    return (await this.attempt((redis) => redis.mget(keys))) ?? [];
  }

  set(entries: readonly (readonly [key: string, value: string])[]): void {
    const commands = entries.map(([key, value]) => ['set', key, value, 'ex', ENTRY_LIFETIME_S]);
    void this.attempt((redis) => redis.pipeline(commands).exec());
  }

  delete(keys: string[]): void {
    void this.attempt((redis) => redis.unlink(keys));
  }

  /** Tells the other nodes that the store is worth a look. They look anyway, only later. */
  announceChange(): void {
    void this.attempt((redis) => redis.publish(CHANNEL, ''));
  }

  close(): void {
    this.commands.disconnect();
    this.subscriber.disconnect();
  }

  private async attempt<Result>(command: (redis: Redis) => Promise<Result>): Promise<Result | undefined> {
    if (this.commands.status !== 'ready' || performance.now() < this.restingUntil) return undefined;
    let timer: NodeJS.Timeout | undefined;
    // A busy event loop runs timers before it reads replies, so the verdict waits for one more turn.
    const overdue = new Promise<never>((_resolve, reject) => {
      const giveUp = (): void => reject(new Error(`no reply within ${COMMAND_TIMEOUT_MS} ms`));
      timer = setTimeout(() => setImmediate(giveUp), COMMAND_TIMEOUT_MS);
    });
    try {
      const result = await Promise.race([command(this.commands), overdue]);
      this.report(undefined);
      return result;
    } catch (error) {
      this.restingUntil = performance.now() + REST_AFTER_FAILURE_MS;
      this.report(messageOf(error));
      return undefined;
    } finally {
      clearTimeout(timer);
    }
  }

  private report(problem: string | undefined): void {
    if ((problem === undefined) !== (this.lastProblem === undefined)) this.emit('problem', problem);
    this.lastProblem = problem;
  }
}
