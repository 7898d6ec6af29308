import type { VNode } from 'preact';
import type { EventData, Tally } from '#client';
import { preview } from '../api/reads.js';
import type { PageProps } from '../routes.js';
import { Choice, Field, QueryForm } from '../ui/form.js';
import { useLoad } from '../ui/load.js';
import { Heading, Panel } from '../ui/panel.js';
import { Empty, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { Badge, counted, Id, Ids, type Tone } from '../ui/words.js';

type Move = EventData['workspace.migrated'];

const DIRECT_GRANTS = [
  ['keep', 'Keep'],
  ['revoke', 'Revoke'],
  ['revoke-subtree', 'Revoke, below it too'],
] as const;

export function MigrationPage({ params }: PageProps): VNode {
  const { workspace, to, directGrants } = params;
  return (
    <>
      <Heading title="Preview a migration" about="Who would gain and lose by a move. Nothing is changed." />
      <QueryForm page="migration" action="Preview">
        <Field label="Resource" name="workspace" params={params} required />
        <Field label="New parent" name="to" params={params} required />
        <Choice label="Grants on it" name="directGrants" params={params} options={DIRECT_GRANTS} />
      </QueryForm>
      {workspace && to ? (
        <Outcome workspace={workspace} to={to} directGrants={directGrants as Move['directGrants']} />
      ) : (
        <Empty>Name a workspace, or any other resource, and where it would go.</Empty>
      )}
    </>
  );
}

function Outcome(move: Move): VNode {
  const load = useLoad(() => preview({ events: [{ type: 'workspace.migrated', data: move }], limit: 200 }));
  return (
    <Loaded load={load}>
      {({ results, gained, lost, revision }) => (
        <div class="stack">
          {results.map(({ warning }) => warning && <p class="note warn">{warning}</p>)}
          <Shifts title="Would lose" tone="bad" sign="−" tally={lost} />
          <Shifts title="Would gain" tone="good" sign="+" tally={gained} />
          <p class="quiet">As of revision {revision}. A permission is a principal, a verb and a resource.</p>
        </div>
      )}
    </Loaded>
  );
}

function Shifts({
  title,
  tone,
  sign,
  tally,
}: {
  title: string;
  tone: Tone;
  sign: string;
  tally: Tally;
}): VNode {
  if (tally.total === 0)
    return (
      <Panel title={title}>
        <Empty>Nobody.</Empty>
      </Panel>
    );
  return (
    <Panel
      title={title}
      aside={`${counted(tally.principals, 'principal')}, ${counted(tally.total, 'permission')}`}
    >
      <p class="line">
        {tally.verbs.map(({ verb, total }) => (
          <Badge tone={tone}>
            {sign}
            {total.toLocaleString('en')} <Id id={verb} />
          </Badge>
        ))}
      </p>
      <Table
        rows={tally.sample}
        columns={{
          Principal: ({ principal }) =>
            principal === undefined ? 'everyone else' : <Id kind="principal" id={principal} />,
          'On or below': ({ resource }) => <Id kind="resource" id={resource} />,
          Resources: ({ count }) => count.toLocaleString('en'),
          Verbs: ({ verbs }) => <Ids ids={verbs} />,
        }}
      />
      {!tally.complete && (
        <p class="note">These are the first {tally.sample.length} rows. The totals count all.</p>
      )}
    </Panel>
  );
}
