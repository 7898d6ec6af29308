import { dirname, resolve } from 'node:path';
import {
  decide,
  explain,
  type Explanation,
  MemoryStore,
  parsePolicy,
  type Place,
  type Policy,
  POLICY_LISTS,
  readPolicy,
  SaysoError,
  stampOf,
  validate,
  YamlFile,
} from '#core';
import { messageOf } from '../exit.js';
import { chunksOf, textOf } from '../transfer/input.js';
import { jsonLinesOf } from '../transfer/json-lines.js';
import { type Expectation, testFileSchema } from './schema.js';

export interface Failure {
  readonly line: number;
  readonly expected: Expectation;
  readonly explanation: Explanation;
}

export interface Outcome {
  readonly name: string;
  readonly checks: number;
  readonly failures: Failure[];
}

export interface Report {
  readonly file: string;
  readonly warnings: string[];
  readonly tests: Outcome[];
}

/** Runs a file of tests on the rules that a node runs, in memory. It throws if the file itself is at fault. */
export function runTestFile(file: string): Promise<Report> {
  return within(file, async () => {
    const yaml = new YamlFile(await textOf(file), 'invalid_request', POLICY_LISTS);
    const written = yaml.naming([], () => validate(testFileSchema, yaml.value, 'invalid_request'));
    const beside = (name: string): string => resolve(dirname(file), name);
    const now = written.now?.milliseconds ?? Date.now();
    const warnings: string[] = [];
    const inline =
      (base: Place): Locate =>
      (place) =>
        `line ${yaml.lineOf([...base, 'events', ...place])}`;

    const { policy, events = [] } = written;
    const store = new MemoryStore(
      typeof policy === 'string'
        ? await within(policy, async (): Promise<Policy> => parsePolicy(await textOf(beside(policy))))
        : yaml.naming(['policy'], () => readPolicy(policy)),
    );
    const [shared, locate] =
      typeof events === 'string' ? await eventsIn(events, beside(events)) : [events, inline([])];
    warnings.push(...(await apply(store, shared, now, locate)));

    const tests: Outcome[] = [];
    for (const [index, test] of written.tests.entries()) {
      const own = test.events ? store.copy() : store;
      const then = test.now?.milliseconds ?? now;
      warnings.push(...(await apply(own, test.events ?? [], then, inline(['tests', index]))));
      const failures: Failure[] = [];
      for (const [position, expected] of test.checks.entries()) {
        if (isMet(expected, decide(own.world, expected, then))) continue;
        const line = yaml.lineOf(['tests', index, 'checks', position]);
        failures.push({ line, expected, explanation: await explain(own, expected, then) });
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
  store: MemoryStore,
  events: readonly unknown[],
  now: number,
  locate: Locate,
): Promise<string[]> {
  try {
    const applications = await store.request(events, stampOf(now));
    return applications.flatMap(
      (each, index) => each?.warnings.map((warning) => `${locate([index])}: ${warning}`) ?? [],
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
