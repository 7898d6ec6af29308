/** Runs the tests of a store file against its translation. */
import { messageOf, type Place } from '#api';
import type { Failure, Outcome, Report } from '../test-report.js';
import { entityOf } from './names.js';
import { type Filter, Questions, type Users } from './questions.js';
import { readStore, type Test } from './store-file.js';

/** The problems with an answer, or what explains a check. */
type Finding = string[] | Omit<Extract<Failure, { explanation: unknown }>, 'line'>;

interface Assertion {
  readonly place: Place;
  readonly question: string;
  readonly judge: (questions: Questions) => Promise<Finding>;
}

export async function runStoreFile(file: string): Promise<Report> {
  const { model, tuples, tests } = await readStore(file);
  const shared = await (await Questions.about(model, tests.flatMap(usersetsIn))).given(tuples());
  const outcomes: Outcome[] = [];
  for (const [index, test] of tests.entries()) {
    const questions = await shared.given(test.tuples());
    const assertions = [...checksIn(test), ...listsIn(test)];
    const failures: Failure[] = [];
    for (const { place, question, judge } of assertions) {
      const finding = await judge(questions).catch((error: unknown) => [messageOf(error)]);
      if (!Array.isArray(finding)) failures.push({ line: test.lineOf(place), ...finding });
      else if (finding.length > 0) failures.push({ line: test.lineOf(place), question, problems: finding });
    }
    outcomes.push({ name: test.name || `test ${index + 1}`, checks: assertions.length, failures });
  }
  return { file, warnings: tests.length > 0 ? [] : ['it has no tests'], tests: outcomes };
}

function usersetsIn({ check, list_objects, list_users }: Test): Filter[] {
  const users = [
    ...check.flatMap(({ users }) => users),
    ...[...check, ...list_objects].map(({ user }) => user),
  ];
  return [
    ...users.flatMap((user) => entityOf(user ?? '') ?? []),
    ...list_users.flatMap((each) => each.user_filter),
  ];
}

function* checksIn({ check }: Test): Generator<Assertion> {
  for (const [index, { assertions, context, ...about }] of check.entries()) {
    const pairs = (about.user ? [about.user] : about.users).flatMap((user) =>
      (about.object ? [about.object] : about.objects).map((object) => ({ user, object })),
    );
    for (const { user, object } of pairs) {
      for (const [relation, allowed] of Object.entries(assertions)) {
        const question = { user, relation, object, context };
        const judge = async (questions: Questions): Promise<Finding> => {
          if ((await questions.check(question)) === allowed) return [];
          const { expected, explanation } = await questions.explain(question);
          return { expected: { ...expected, allowed }, explanation };
        };
        yield {
          place: ['check', index, 'assertions', relation],
          question: `${user} ${relation} ${object}`,
          judge,
        };
      }
    }
  }
}

function* listsIn({ list_objects, list_users }: Test): Generator<Assertion> {
  for (const [index, { assertions, ...about }] of list_objects.entries()) {
    for (const [relation, expected] of Object.entries(assertions)) {
      yield {
        place: ['list_objects', index, 'assertions', relation],
        question: `each ${about.type} of which ${about.user} is ${relation}`,
        judge: async (questions) =>
          describe(differences(expected, await questions.objectsOf({ ...about, relation }))),
      };
    }
  }
  for (const [index, { assertions, user_filter, ...about }] of list_users.entries()) {
    for (const [relation, expected] of Object.entries(assertions)) {
      const judge = async (questions: Questions): Promise<Finding> => {
        const answers: Users[] = [];
        for (const filter of user_filter)
          answers.push(await questions.usersOf({ ...about, relation, filter }));
        const [users, optional] = [
          answers.flatMap((each) => each.users),
          answers.flatMap((each) => each.optional),
        ];
        return describe(differences(expected?.users ?? [], users, optional));
      };
      yield {
        place: ['list_users', index, 'assertions', relation],
        question: `each ${relation} of ${about.object}`,
        judge,
      };
    }
  }
}

interface Differences {
  readonly missing: string[];
  readonly unexpected: string[];
}

/** What is `optional` may be expected or not. */
export function differences(expected: string[], got: string[], optional: string[] = []): Differences {
  const without = (these: string[], others: string[]): string[] => {
    const excused = new Set([...others, ...optional]);
    return [...new Set(these)].filter((item) => !excused.has(item));
  };
  return { missing: without(expected, got), unexpected: without(got, expected) };
}

function describe({ missing, unexpected }: Differences): string[] {
  return [
    ...(missing.length > 0 ? [`expected, but did not get ${missing.join(', ')}`] : []),
    ...(unexpected.length > 0 ? [`got, but did not expect ${unexpected.join(', ')}`] : []),
  ];
}
