import type { Command } from 'commander';
import { EXIT } from '../exit.js';
import { drawExplanation, verdictOf } from '../explanation.js';
import { counted, note, type OutputFlags, report } from '../output.js';
import { examples } from '../remote-command.js';
import type { Failure, Report } from '../test-report.js';

export function addTest(program: Command): void {
  program
    .command('test <file...>')
    .description("run files of policy, events and expected answers, or OpenFGA's store files, without a node")
    .addHelpText('after', examples('test policy.test.yaml', 'test store.fga.yaml'))
    .option('--json', 'print the result as JSON')
    .action(test);
}

async function test(files: string[], flags: OutputFlags): Promise<void> {
  // Loaded only here, so that the other commands start without the rules and their libraries.
  const { runTestFile } = await import('../policy-test/run.js');
  const reports: Report[] = [];
  for (const file of files) reports.push(await runTestFile(file));
  for (const { file, warnings } of reports)
    note(...warnings.map((warning) => `warning: ${file}: ${warning}`));

  const tests = reports.flatMap((each) => each.tests);
  const failed = tests.filter(({ failures }) => failures.length > 0).length;
  process.exitCode = failed > 0 ? EXIT.denied : EXIT.ok;
  report(flags, { files: reports }, [
    ...reports.flatMap(describe),
    `${counted(tests.length, 'test')}, ${failed} failed`,
  ]);
}

function describe({ file, tests }: Report): string[] {
  return tests.flatMap(({ name, checks, failures }) => [
    `${failures.length > 0 ? 'FAIL' : 'ok  '} ${name} (${counted(checks, 'check')})`,
    ...failures.flatMap((failure) => describeFailure(file, failure)).map((line) => `     ${line}`),
  ]);
}

function describeFailure(file: string, failure: Failure): string[] {
  if ('problems' in failure) return [`${file}:${failure.line}: ${failure.question}`, ...failure.problems];
  const { line, expected, explanation } = failure;
  const { principal, verb, resource, allowed, reason } = expected;
  const wanted = reason ? verdictOf({ allowed: allowed ?? false, reason }) : allowed ? 'allowed' : 'denied';
  return [
    `${file}:${line}: ${principal} ${verb} ${resource}`,
    `expected ${wanted}, but got ${verdictOf(explanation)}`,
    ...drawExplanation(expected, explanation),
  ];
}
