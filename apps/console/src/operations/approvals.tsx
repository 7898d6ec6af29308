import type { VNode } from 'preact';
import type { Awaiting, AwaitingApproval } from '#client';
import { call } from '../api/http.js';
import { Confirm } from '../ui/confirm.js';
import { useLoad } from '../ui/load.js';
import { Panel } from '../ui/panel.js';
import { Empty, Loaded } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { Id, Time } from '../ui/words.js';
import { Calls } from './calls.js';

export function Approvals({ everyMs }: { everyMs: number }): VNode {
  const awaiting = useLoad(() => call<Awaiting>('GET /v1/approvals'), everyMs);
  return (
    <Panel title="Awaiting approval">
      <Loaded load={awaiting}>
        {({ calls, items }) => (
          <>
            {calls.length > 0 && <Calls calls={calls} onDone={awaiting.reload} />}
            {items.length > 0 && <Budgets rows={items} onDone={awaiting.reload} />}
            {calls.length + items.length === 0 && <Empty>No agent is held up.</Empty>}
          </>
        )}
      </Loaded>
    </Panel>
  );
}

function Budgets({ rows, onDone }: { rows: AwaitingApproval[]; onDone: () => void }): VNode {
  return (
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
        Action: (row) => <Approve {...row} onDone={onDone} />,
      }}
    />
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
