#!/usr/bin/env node
import { CommanderError } from 'commander';
import { messageOf } from '#api/errors';
import { EXIT } from './exit.js';
import { note } from './output.js';
import { createProgram } from './program.js';

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader that has left, as `head` does, needs no message.
  if (error.code !== 'EPIPE') note(`sayso: cannot write the output: ${error.message}`);
  process.exit(EXIT.failed);
});
// Losing its progress lines is no reason to stop an import halfway.
process.stderr.on('error', () => undefined);
// Node.js would end with the code of a denial.
process.on('uncaughtException', (error) => {
  console.error(error);
  process.exit(EXIT.failed);
});

try {
  await createProgram().parseAsync();
} catch (error) {
  const isReported = error instanceof CommanderError;
  if (!isReported) note(`sayso: ${messageOf(error)}`);
  process.exitCode = isReported && error.exitCode === 0 ? EXIT.ok : EXIT.failed;
}
