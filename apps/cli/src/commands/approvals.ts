import type { Command } from 'commander';
import type { Awaiting, CallApproval, Settlement } from '#client';
import { clientOf } from '../connection.js';
import { counted, note, report, table, visibleJson } from '../output.js';
import { changeCommand, count, remoteCommand, type RemoteFlags } from '../remote-command.js';

interface ApprovalFlags extends RemoteFlags {
  principal?: string;
  count?: number;
}

const HEADING = ['REFUSED', 'PRINCIPAL', 'ACTOR', 'VERB', 'BUDGET', 'RESOURCE', 'RUN'];

export function addApprovals(program: Command): void {
  remoteCommand(program, 'approvals [id]', {
    summary: 'list the calls and budgets that await approval, or show one call',
    examples: ['approvals', 'approvals --principal u_admin', 'approvals "$id"'],
  })
    .option('--principal <id>', 'only those that are for this principal')
    .action((id: string | undefined, flags: ApprovalFlags) =>
      id === undefined ? list(flags) : show(id, flags),
    );

  changeCommand(program, 'approve <id-or-principal> [actor] [verb]', {
    summary: 'approve one call by its id, or give an agent more uses of a verb than its budget has',
    examples: ['approve "$id" --by u_admin', 'approve u_admin assistant members:remove --count 3'],
  })
    .option('--count <count>', 'how many uses of the budget, by default 1', count)
    .action(approve);

  changeCommand(program, 'deny <id>', {
    summary: 'deny one call that awaits approval',
    examples: ['deny "$id" --by u_admin'],
  }).action((id: string, flags: ApprovalFlags) => settle(id, 'deny', flags));
}

async function list(flags: ApprovalFlags): Promise<void> {
  const answer = await clientOf(flags).listAwaitingApproval({ principal: flags.principal });
  const blocks = [...answer.calls.map(describeCall), ...describeBudgets(answer)];
  if (blocks.length === 0) note('nothing awaits approval');
  report(flags, answer, blocks.flatMap((block) => ['', ...block]).slice(1));
}

async function show(id: string, flags: ApprovalFlags): Promise<void> {
  if (flags.principal !== undefined) throw new Error('--principal cannot go with an id');
  const call = await clientOf(flags).getApproval(id);
  report(flags, call, describeCall(call));
}

async function approve(
  first: string,
  actor: string | undefined,
  verb: string | undefined,
  flags: ApprovalFlags,
): Promise<void> {
  if (actor === undefined && flags.count === undefined) return settle(first, 'approve', flags);
  if (actor === undefined || verb === undefined)
    throw new Error("give a call's id, or a principal, an actor and a verb, with any --count");
  const { count: uses = 1 } = flags;
  const answer = await clientOf(flags).approve({ principal: first, actor, verb, count: uses });
  report(flags, answer, [
    `approved ${counted(uses, 'use')} until ${answer.expiresAt}; ${answer.remaining} in all`,
  ]);
}

async function settle(id: string, decision: Settlement['decision'], flags: ApprovalFlags): Promise<void> {
  const call = await clientOf(flags).settleApproval(id, { decision, by: flags.by });
  report(flags, call, describeCall(call));
}

/** The arguments are never abridged, since they are what is approved. */
function describeCall(call: CallApproval): string[] {
  const { id, state, principal, actor, run, verb, resource, cause, requestedAt, expiresAt, settled } = call;
  const fields = {
    principal,
    actor,
    run,
    verb,
    resource,
    arguments: visibleJson(call.arguments),
    because: cause,
    requested: requestedAt,
    expires: expiresAt,
    settled: settled && `${settled.at}${settled.by ? ` by ${settled.by}` : ''}, with key ${settled.key}`,
  };
  const rows = Object.entries(fields).flatMap(([name, text]) => (text ? [[`  ${name}`, text]] : []));
  return [`${id} is ${state}`, ...table(rows)];
}

function describeBudgets({ items }: Awaiting): string[][] {
  const rows = items.map(({ refusedAt, principal, actor, verb, max, per, resource, run }) => [
    ...[refusedAt, principal, actor, verb],
    ...[`${max} per ${per}`, resource ?? '-', run ?? '-'],
  ]);
  return rows.length > 0 ? [table([HEADING, ...rows])] : [];
}
