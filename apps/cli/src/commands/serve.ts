import type { Command } from 'commander';
import type { Flags } from '#server';
import { flagOf, type Setting, SETTINGS, variableOf } from '#settings/table';
import { examples } from '../remote-command.js';

export function addServe(program: Command): void {
  const serve = program
    .command('serve')
    .description('run a node')
    .addHelpText(
      'after',
      examples('serve', 'serve --database-url postgres://localhost/sayso --kafka-brokers localhost:9092'),
    );
  for (const [name, setting] of Object.entries<Setting<unknown>>(SETTINGS)) {
    const fallback = setting.default === undefined ? '' : `, default ${setting.default}`;
    serve.option(`${flagOf(name)} <${setting.hint}>`, `${setting.about} (${variableOf(name)}${fallback})`);
  }
  serve.action(async (flags: Flags) => {
    // A mistake in the settings is told before the server is loaded.
    (await import('#settings')).readSettings(flags, process.env);
    // Loaded only here, so that the other commands start without Nest and the drivers.
    const { runNode } = await import('#server');
    // V8 would let the heap grow to four times what is in use, and a long load fills all that with garbage.
    // Only now: modules that are loaded after a flag has changed cannot use Node.js's cached code.
    (await import('node:v8')).setFlagsFromString('--heap-growing-percent=100');
    await runNode(flags);
  });
}
