import { dirname, resolve } from 'node:path';
import { isJsonObject, messageOf, type Place, SaysoError, stampOf, validate } from '#api';
import {
  decide,
  explain,
  parseEvents,
  parsePolicy,
  type Policy,
  POLICY_LISTS,
  readPolicy,
  YamlFile,
} from '#core';
import { createEngine } from '#embedded';
import { Engine } from '#engine';
import { MemoryStore } from '#store/memory';
import type { Failure, Outcome, Report } from '../test-report.js';
import { chunksOf, textOf } from '../transfer/input.js';
import { jsonLinesOf } from '../transfer/json-lines.js';
import { type Expectation, testFileSchema } from './schema.js';

/** Runs a file of tests on the engine, in memory. It throws if the file itself is at fault. */
export async function runTestFile(file: string): Promise<Report> {
  const yaml = /\.fga\.(ya?ml|json)$/i.test(file)
    ? undefined
    : await within(file, async () => new YamlFile(await textOf(file), 'invalid_request', POLICY_LISTS));
  if (yaml && !isOpenFgaStore(yaml.value)) return runOwn(file, yaml);
  return (await import('../openfga/run.js')).runStoreFile(file);
}

const isOpenFgaStore = (value: unknown): boolean =>
  isJsonObject(value) && !('policy' in value) && ('model' in value || 'model_file' in value);

function runOwn(file: string, yaml: YamlFile): Promise<Report> {
  return within(file, async () => {
    const written = yaml.naming([], () => validate(testFileSchema, yaml.value, 'invalid_request'));
    const beside = (name: string): string => resolve(dirname(file), name);
    const now = written.now?.milliseconds ?? Date.now();
    const warnings: string[] = [];
    const inline =
      (base: Place): Locate =>
      (place) =>
        `line ${yaml.lineOf([...base, 'events', ...place])}`;

    const { policy, events = [] } = written;
    const { document } =
      typeof policy === 'string'
        ? await within(policy, async (): Promise<Policy> => parsePolicy(await textOf(beside(policy))))
        : yaml.naming(['policy'], () => readPolicy(policy));
    const store = new MemoryStore({ now: () => now });
    const engine = createEngine({ now: () => now }, store);
    await engine.policies.replace(engine.access.adminKey, JSON.stringify(document), undefined);
    const [shared, locate] =
      typeof events === 'string' ? await eventsIn(events, beside(events)) : [events, inline([])];
    warnings.push(...(await apply(engine, shared, now, locate)));

    const tests: Outcome[] = [];
    for (const [index, test] of written.tests.entries()) {
      const then = test.now?.milliseconds ?? now;
      const own = createEngine({ now: () => then }, new MemoryStore({ now: () => then }, store));
      warnings.push(...(await apply(own, test.events ?? [], then, inline(['tests', index]))));
      const failures: Failure[] = [];
      const [caller, consistency] = [own.access.adminKey, own.reads.consistencyOf({})];
      for (const [position, expected] of test.checks.entries()) {
        // By the facts alone: a test spends no budget, and waits for no approval.
        const { value: decision } = await own.reads.answer(caller, consistency, (world) =>
          decide(world, expected, then),
        );
        if (isMet(expected, decision)) continue;
        const { value: explanation } = await own.reads.scan(caller, consistency, ({ view }) =>
          explain(view, expected, then),
        );
        failures.push({ line: yaml.lineOf(['tests', index, 'checks', position]), expected, explanation });
      }
      tests.push({ name: test.name, checks: test.checks.length, failures });
    }
    return { file, warnings, tests };
  });
}

/** A misspelt verb is denied to everyone, so it would pass for any denial that a test expects. */
function isMet(expected: Expectation, { allowed, reason }: ReturnType<typeof decide>): boolean {
  return expected.reason
    ? expected.reason === reason
    : expected.allowed === allowed && reason !== 'unknown_verb';
}

/** Names a place in a list of events. */
type Locate = (place: Place) => string;

async function apply(
  { writer, cache }: Engine,
  events: readonly unknown[],
  now: number,
  locate: Locate,
): Promise<string[]> {
  try {
    const parsed = parseEvents(events, stampOf(now));
    await cache.catchUp();
    const { result } = await writer.commit({}, parsed, (write) =>
      write.applyRequest(parsed, { isArray: true }),
    );
    return result.flatMap(({ warnings }, index) =>
      warnings.map((warning) => `${locate([index])}: ${warning}`),
    );
  } catch (cause) {
    if (!(cause instanceof SaysoError) || !cause.place) throw cause;
    throw new Error(`${locate(cause.place.slice(1))}: ${cause.message}`, { cause });
  }
}

function eventsIn(name: string, path: string): Promise<[unknown[], Locate]> {
  return within(name, async () => {
    const [events, lines]: [unknown[], number[]] = [[], []];
    for await (const { event, number } of jsonLinesOf(chunksOf(path))) {
      events.push(event);
      lines.push(number);
    }
    return [events, ([index]) => `${name}: line ${String(lines[Number(index)])}`];
  });
}

function within<Result>(file: string, work: () => Promise<Result>): Promise<Result> {
  return work().catch((cause: unknown) => {
    throw new Error(`${file}: ${messageOf(cause)}`, { cause });
  });
}
