import type { Command } from 'commander';
import type { AgentList } from '#client';
import { clientOf } from '../connection.js';
import { note, report } from '../output.js';
import {
  changeCommand,
  freshnessOf,
  readCommand,
  type ReadFlags,
  type RemoteFlags,
} from '../remote-command.js';
import { send } from './changes.js';

export function addAgents(program: Command): void {
  const agents = program.command('agents').description('see and cut off the agents that act for a principal');

  readCommand(agents, 'list <principal>', {
    summary: "a principal's agents, with their last use and open runs",
    examples: ['agents list u_admin'],
  }).action(list);

  changeCommand(agents, 'revoke <principal> <actor>', {
    summary: 'cut off one agent, for one principal',
    examples: ['agents revoke u_admin assistant'],
  }).action((principal: string, actor: string, flags: RemoteFlags) =>
    send(
      flags,
      { type: 'delegation.revoked', data: { principal, actor } },
      `cut off ${actor} for ${principal}`,
    ),
  );

  changeCommand(agents, 'allow <principal> <actor>', {
    summary: 'let an agent that was cut off act for the principal again',
    examples: ['agents allow u_admin assistant'],
  }).action((principal: string, actor: string, flags: RemoteFlags) =>
    send(
      flags,
      { type: 'delegation.allowed', data: { principal, actor } },
      `allowed ${actor} for ${principal}`,
    ),
  );
}

async function list(principal: string, flags: ReadFlags): Promise<void> {
  const answer = await clientOf(flags).listAgents(principal, freshnessOf(flags));
  report(flags, answer, answer.items.flatMap(describeAgent));
  if (answer.items.length === 0) note('no agents');
  if (!answer.complete) note('there are too many agents or runs, and the oldest were left out');
}

function describeAgent({ actor, revoked, lastUsedAt, runs }: AgentList['items'][number]): string[] {
  return [
    `${actor}: ${revoked ? 'cut off, ' : ''}${lastUsedAt ? `last used ${lastUsedAt}` : 'no recorded use'}`,
    ...runs.flatMap(({ run, startedAt, expiresAt, limits }) => [
      `  run ${run}, since ${startedAt}${expiresAt ? ` until ${expiresAt}` : ''}`,
      ...limits.map((ofStart) => {
        const allowed = ofStart.map(({ verbs, resource }) => `${verbs.join(', ')} on ${resource}`);
        return `    limited to ${allowed.join('; ') || 'nothing'}`;
      }),
    ]),
  ];
}
