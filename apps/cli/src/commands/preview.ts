import type { Command } from 'commander';
import type { SaysoEvent } from '#client';
import { type DryRunFlags, printPreview, SAMPLE } from '../dry-run.js';
import { remoteCommand } from '../remote-command.js';
import { chunksOf, textOf } from '../transfer/input.js';
import { jsonLinesOf } from '../transfer/json-lines.js';

const MAX_EVENTS = 10_000;

export function addPreview(program: Command): void {
  remoteCommand(program, 'preview <file>', {
    summary: 'show who would gain and lose what by a file of events, or by standard input if that is "-"',
    examples: ['preview reorganisation.jsonl', 'preview reorganisation.jsonl --policy policy.yaml'],
  })
    .option('--policy <file>', 'a policy to apply first')
    .option(...SAMPLE)
    .action(preview);
}

async function preview(file: string, flags: DryRunFlags & { policy?: string }): Promise<void> {
  const events: SaysoEvent[] = [];
  const lines: number[] = [];
  for await (const { number, event } of jsonLinesOf(chunksOf(file))) {
    if (lines.push(number) > MAX_EVENTS) throw new Error(`a preview takes at most ${MAX_EVENTS} events`);
    events.push(event as unknown as SaysoEvent);
  }
  const policy = flags.policy === undefined ? undefined : await textOf(flags.policy);
  await printPreview(flags, { events, policy }).catch((cause: unknown) => {
    const { index, message } = cause as Error & { index?: number };
    if (index === undefined) throw cause;
    throw new Error(message.replace(`events[${index}]`, `line ${String(lines[index])}`), { cause });
  });
}
