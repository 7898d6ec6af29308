import type { Command } from 'commander';
import { type Freshness, type ListedGrant, type ListedRole, pagesOf } from '#client';
import { clientOf } from '../connection.js';
import { print, table } from '../output.js';
import { freshnessOf, readCommand, type ReadFlags } from '../remote-command.js';

interface Flags extends ReadFlags {
  resource?: string;
  inherited?: true;
  under?: string;
  principal?: string;
  group?: string;
  role?: string;
}

const PAGE = 1000;

export function addGrantLists(list: Command): void {
  readCommand(list, 'grants', {
    summary: 'the grants that stand',
    examples: ['list grants --under org_acme', 'list grants --resource ws_finance --inherited'],
  })
    .option('--resource <resource>', 'only those on this resource')
    .option('--inherited', 'with --resource, also those that reach it from above')
    .option('--under <resource>', 'only those on this resource and below it')
    .option('--principal <principal>', "only this principal's own")
    .option('--group <group>', "only this group's")
    .option('--role <role>', 'only those of this role')
    .action((flags: Flags) => {
      const { resource, inherited, under, principal, group, role } = flags;
      const query = { resource, inherited, under, principal, group, role };
      const header = ['RESOURCE', 'ROLE', 'SUBJECT', 'LABEL', 'STARTS', 'EXPIRES', 'CONDITION'];
      return printAll(
        flags,
        (paging) => clientOf(flags).listGrants({ ...query, ...paging }),
        header,
        grantRow,
      );
    });

  readCommand(list, 'roles', {
    summary: "the policy's roles and the customers'",
    examples: ['list roles --resource ws_finance'],
  })
    .option('--resource <resource>', 'only those that count on this resource')
    .option('--under <resource>', "only the customers' that are defined on it or below it")
    .option('--role <role>', 'only those of this name')
    .action((flags: Flags) => {
      const query = { resource: flags.resource, under: flags.under, role: flags.role };
      const header = ['ROLE', 'DEFINED BY', 'UNDER', 'GIVES'];
      return printAll(flags, (paging) => clientOf(flags).listRoles({ ...query, ...paging }), header, roleRow);
    });
}

function grantRow(grant: ListedGrant): string[] {
  const { resource, role, principal, group, holders, label, startsAt, expiresAt, condition } = grant;
  const others = holders
    ? `${String(holders.role ?? holders.verb)} of ${holders.resource}`
    : `group ${String(group)}`;
  return [resource, role, principal ?? others, label, startsAt, expiresAt, condition?.name].map(
    (cell) => cell ?? '',
  );
}

const roleRow = ({ role, definedBy, under, gives }: ListedRole): string[] => [
  role,
  definedBy,
  under ?? '',
  gives.join(','),
];

/** With --json, each page is a line. */
async function printAll<Item>(
  flags: Flags,
  list: (
    paging: Freshness & { limit: number; cursor?: string },
  ) => Promise<{ items: Item[]; cursor?: string }>,
  header: string[],
  rowOf: (item: Item) => string[],
): Promise<void> {
  const rows = [header];
  for await (const page of pagesOf((cursor) => list({ ...freshnessOf(flags), limit: PAGE, cursor }))) {
    if (flags.json) await print([JSON.stringify(page)]);
    else rows.push(...page.items.map(rowOf));
  }
  if (!flags.json) await print(table(rows));
}
