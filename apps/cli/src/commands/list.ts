import type { Command } from 'commander';
import { type ListDetails, pagesOf, type PrincipalPage } from '#client';
import { type CheckFlags, detailsOf, PARENT, withCheckFlags, withCircumstances } from '../check-flags.js';
import { clientOf } from '../connection.js';
import { note, print } from '../output.js';
import { describeProvenance } from '../provenance.js';
import { count, freshnessOf, momentOf, questionCommand } from '../remote-command.js';
import { addFilter } from './list-filter.js';
import { addGrantLists } from './list-grants.js';

interface ListFlags extends CheckFlags {
  type?: string;
  under?: string;
  limit?: number;
}

const PAGE = 1000;
const LIMIT = ['--limit <count>', 'stop after this many', count] as const;

export function addList(program: Command): void {
  const list = program
    .command('list')
    .description('list resources, principals, groups, verbs, grants or roles, or a filter for rows');

  const resources = questionCommand(list, 'resources <principal> <verb>', {
    summary: 'the registered resources on which a principal may do something',
    examples: [
      'list resources u_read documents:read',
      'list resources u_admin members:invite --type workspace',
    ],
  })
    .option('--type <type>', 'only those of this type')
    .option('--under <resource>', 'only this one and those below it')
    .option(...LIMIT);
  withCheckFlags(resources).action((principal: string, verb: string, flags: ListFlags) => {
    const { type, under } = flags;
    return printAll(
      flags,
      (details) => clientOf(flags).listResources({ principal, verb, type, under, ...details }),
      verb,
    );
  });

  const principals = questionCommand(list, 'principals <verb> <resource>', {
    summary: 'who may do something on a resource',
    examples: ['list principals members:invite ws_finance'],
  });
  withCheckFlags(principals.option(...PARENT).option(...LIMIT)).action(
    (verb: string, resource: string, flags: ListFlags) =>
      printAll(flags, (details) => clientOf(flags).listPrincipals({ verb, resource, ...details }), verb),
  );

  const groups = questionCommand(list, 'groups <verb> <resource>', {
    summary: 'the groups whose members may do something on a resource',
    examples: ['list groups documents:read ws_finance'],
  });
  withCircumstances(groups.option(...PARENT).option(...LIMIT)).action(
    (verb: string, resource: string, flags: ListFlags) =>
      printAll(flags, (details) => clientOf(flags).listGroups({ verb, resource, ...details }), verb),
  );

  const verbs = questionCommand(list, 'verbs <principal> <resource>', {
    summary: 'what a principal may do on a resource',
    examples: ['list verbs u_admin ws_finance'],
  });
  withCheckFlags(verbs.option(...PARENT).option(...LIMIT)).action(
    (principal: string, resource: string, flags: ListFlags) =>
      printAll(flags, (details) => clientOf(flags).listVerbs({ principal, resource, ...details })),
  );

  addFilter(list);
  addGrantLists(list);
}

/** With --json, each page is a line. */
async function printAll(
  flags: ListFlags,
  list: (details: ListDetails) => Promise<PrincipalPage>,
  verb?: string,
): Promise<void> {
  const details = { ...detailsOf(flags), ...momentOf(flags), ...freshnessOf(flags) };
  let wanted = flags.limit ?? Infinity;
  let last: PrincipalPage | undefined;
  for await (const page of pagesOf((cursor) => list({ ...details, limit: Math.min(wanted, PAGE), cursor }))) {
    if (page.past && !last) note(`(${describeProvenance(page)})`);
    last = page;
    await print(flags.json ? [JSON.stringify(last)] : last.items);
    if ((wanted -= last.items.length) === 0) break;
  }
  // To an access review, a misspelt verb would read as "nobody".
  if (verb !== undefined && last?.items.length === 0) {
    const { reason } = await clientOf(flags).check({
      principal: '*',
      verb,
      resource: '*',
      ...momentOf(flags),
    });
    if (reason === 'unknown_verb') note(`warning: no role in the policy has ${verb}`);
  }
  if (last?.everyone) note('everyone else is allowed too, unless blocked or suspended');
  if (last?.cursor !== undefined) note('there may be more: raise --limit, or leave it out');
}
