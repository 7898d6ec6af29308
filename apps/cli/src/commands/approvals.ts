import type { Command } from 'commander';
import { clientOf } from '../connection.js';
import { counted, note, report, table } from '../output.js';
import { count, remoteCommand, type RemoteFlags } from '../remote-command.js';

const HEADING = ['REFUSED', 'PRINCIPAL', 'ACTOR', 'VERB', 'BUDGET', 'RESOURCE', 'RUN'];

export function addApprovals(program: Command): void {
  remoteCommand(program, 'approvals', {
    summary: 'list the budgets that await approval',
    examples: ['approvals'],
  }).action(list);

  remoteCommand(program, 'approve <principal> <actor> <verb>', {
    summary: 'give an agent more uses of a verb than its budget has',
    examples: ['approve u_admin assistant members:remove --count 3'],
  })
    .option('--count <count>', 'how many uses', count, 1)
    .action(
      async (principal: string, actor: string, verb: string, flags: RemoteFlags & { count: number }) => {
        const answer = await clientOf(flags).approve({ principal, actor, verb, count: flags.count });
        report(flags, answer, [
          `approved ${counted(flags.count, 'use')} until ${answer.expiresAt}; ${answer.remaining} in all`,
        ]);
      },
    );
}

async function list(flags: RemoteFlags): Promise<void> {
  const answer = await clientOf(flags).listAwaitingApproval();
  const rows = answer.items.map(({ refusedAt, principal, actor, verb, max, per, resource, run }) => [
    ...[refusedAt, principal, actor, verb],
    ...[`${max} per ${per}`, resource ?? '-', run ?? '-'],
  ]);
  if (rows.length === 0) note('no budget awaits approval');
  report(flags, answer, rows.length > 0 ? table([HEADING, ...rows]) : []);
}
