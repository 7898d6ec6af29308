import type { Command } from 'commander';
import type { FilterClause, RowTest } from '#client';
import { type CheckFlags, collect, detailsOf, withCheckFlags } from '../check-flags.js';
import { clientOf } from '../connection.js';
import { note, print } from '../output.js';
import { freshnessOf, readCommand } from '../remote-command.js';

interface Flags extends CheckFlags {
  under?: string;
  parentType?: string[];
  assumeRowsAgree?: true;
}

const WORDS: Partial<Record<RowTest['operator'], string>> = {
  isNull: 'is null',
  isNotNull: 'is not null',
  notIn: 'not in',
};

export function addFilter(list: Command): void {
  const filter = readCommand(list, 'filter <principal> <verb> <type>', {
    summary: 'which rows of your own table a principal may do something on, a clause to a line',
    examples: ['list filter u_read documents:read document'],
  })
    .option('--under <resource>', 'only the rows on and below it')
    .option('--parent-type <type>', "a type that a row's parent can have; repeat for more", collect)
    .option('--assume-rows-agree', 'trust that no row lags behind a move, a deletion or a stored property');
  withCheckFlags(filter).action(async (principal: string, verb: string, type: string, flags: Flags) => {
    const { under, parentType: parentTypes, assumeRowsAgree } = flags;
    const query = { principal, verb, type, under, parentTypes, assumeRowsAgree };
    const answer = await clientOf(flags).listFilter({ ...query, ...detailsOf(flags), ...freshnessOf(flags) });
    await print(flags.json ? [JSON.stringify(answer)] : answer.clauses.map(describe));
    if (answer.clauses.length === 0) note('no row is allowed');
  });
}

function describe({ ids, exceptIds, parents, exceptParents, when }: FilterClause): string {
  const inWords = ({ field, operator, values }: RowTest): string =>
    `${field} ${WORDS[operator] ?? operator} ${values.map((value) => JSON.stringify(value)).join(', ')}`.trim();
  const parts = [
    ids && inWords({ field: 'id', operator: 'in', values: ids }),
    parents && inWords({ field: 'parent', operator: 'in', values: parents }),
    exceptIds && inWords({ field: 'id', operator: 'notIn', values: exceptIds }),
    exceptParents && inWords({ field: 'parent', operator: 'notIn', values: exceptParents }),
    when && `(${when.map(({ tests }) => tests.map(inWords).join(' and ')).join(' or ')})`,
  ];
  return parts.filter(Boolean).join(' and ') || 'every row';
}
