import type { Command } from 'commander';
import type { HeldGrant, Snapshot } from '#client';
import { clientOf } from '../connection.js';
import { report, table } from '../output.js';
import { describeProvenance } from '../provenance.js';
import { freshnessOf, momentOf, questionCommand, type QuestionFlags } from '../remote-command.js';
import { nameOf, termsOf } from '../terms.js';

export function addSnapshot(program: Command): void {
  questionCommand(program, 'snapshot <principal>', {
    summary: 'show all that a principal holds',
    examples: ['snapshot u_admin'],
  }).action(async (principal: string, flags: QuestionFlags) => {
    const snapshot = await clientOf(flags).snapshot(principal, { ...momentOf(flags), ...freshnessOf(flags) });
    report(flags, snapshot, describe(principal, snapshot));
  });
}

function describe(principal: string, snapshot: Snapshot): string[] {
  const { suspended, groups, grants, blocks, links = [] } = snapshot;
  const grantRows = grants.map((grant) => [
    grant.resource,
    `${grant.role}${grant.under === undefined ? '' : ` (under ${grant.under})`}${termsOf({ ...grant, expiresAt: undefined })}`,
    through(grant),
    grant.expiresAt ?? 'never',
    [...grant.verbs, ...(grant.conditionalVerbs ?? []).map((verb) => `${verb} (on a condition)`)].join(', '),
  ]);
  return [
    `${principal}${suspended ? ' is suspended' : ''} (${describeProvenance(snapshot)})`,
    ...(groups.length > 0 ? [`member of ${groups.join(', ')}`] : []),
    ...links.map(({ link, resource }) => `${link} of ${resource}`),
    ...blocks.map((block) => `blocked on ${block.resource} (${through(block)})`),
    ...(grants.length > 0
      ? table([['RESOURCE', 'ROLE', 'THROUGH', 'EXPIRES', 'VERBS'], ...grantRows])
      : ['no grants']),
  ];
}

function through({ group, holders }: Pick<HeldGrant, 'group' | 'holders'>): string {
  return (group ?? holders) === undefined ? 'direct' : nameOf({ group, holders });
}
