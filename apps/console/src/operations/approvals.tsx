import type { VNode } from 'preact';
import type { AwaitingApproval } from '#client';
import { call } from '../api/http.js';
import { Confirm } from '../ui/confirm.js';
import { usePages } from '../ui/load.js';
import { Panel } from '../ui/panel.js';
import { Listed } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { Id, Time } from '../ui/words.js';

export function Approvals({ everyMs }: { everyMs: number }): VNode {
  const listing = usePages(
    () => call<{ items: AwaitingApproval[]; cursor?: never }>('GET /v1/approvals'),
    everyMs,
  );
  return (
    <Panel title="Awaiting approval">
      <Listed listing={listing} empty="No agent is held up by a budget.">
        {(rows) => (
          <Table
            rows={rows}
            keyOf={({ principal, actor, verb }) => JSON.stringify([principal, actor, verb])}
            columns={{
              Refused: ({ refusedAt }) => <Time at={refusedAt} />,
              Agent: ({ actor }) => <Id kind="agent" id={actor} />,
              Principal: ({ principal }) => <Id kind="principal" id={principal} />,
              Verb: ({ verb }) => <Id id={verb} />,
              Resource: ({ resource }) => resource !== undefined && <Id kind="resource" id={resource} />,
              Run: ({ run }) => run !== undefined && <Id kind="run" id={run} />,
              Budget: ({ max, per }) => `${max} per ${per}`,
              Action: (row) => <Approve {...row} onDone={listing.reload} />,
            }}
          />
        )}
      </Listed>
    </Panel>
  );
}

function Approve({
  principal,
  actor,
  verb,
  per,
  wanted,
  onDone,
}: AwaitingApproval & { onDone: () => void }): VNode {
  const act = ({ count }: { count?: string }): Promise<void> =>
    call('POST /v1/approvals', { body: { principal, actor, verb, count: Number(count) } }).then(onDone);
  return (
    <Confirm label="Approve" question="Approve more uses?" act={act}>
      <p>
        <Id id={actor} /> may then use <Id id={verb} /> for <Id id={principal} />, on any resource where they
        may, within {per}.
      </p>
      <label>
        Uses
        <input name="count" type="number" min="1" defaultValue={String(wanted)} required />
      </label>
    </Confirm>
  );
}
