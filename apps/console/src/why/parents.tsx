import type { VNode } from 'preact';
import type { AncestorStep } from '#client';
import { Table } from '../ui/table.js';
import { Id, Ids } from '../ui/words.js';

export const hasForks = (ancestors: readonly AncestorStep[]): boolean =>
  ancestors.some(({ parents }) => parents);

/** For a resource with several paths above it, which no one chain can show. */
export function Parents({ ancestors }: { ancestors: readonly AncestorStep[] }): VNode {
  return (
    <Table
      rows={ancestors.filter(({ parents = [] }) => parents.some((parent) => parent !== '*'))}
      columns={{
        Resource: ({ resource }) => <Id kind="resource" id={resource} />,
        Under: ({ parents = [] }) => <Ids kind="resource" ids={parents} />,
        Inherits: ({ inherit }) => (inherit ? 'yes' : 'no'),
      }}
    />
  );
}
