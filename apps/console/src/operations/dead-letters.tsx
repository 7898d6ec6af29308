import type { VNode } from 'preact';
import type { DeadLetterItem, DeadLetterPage } from '#api';
import { call } from '../api/http.js';
import { Confirm } from '../ui/confirm.js';
import { usePages } from '../ui/load.js';
import { Panel } from '../ui/panel.js';
import { Listed } from '../ui/states.js';
import { Table } from '../ui/table.js';
import { Id, Time } from '../ui/words.js';

const SHOWN_BYTES = 1500;

export function DeadLetters({ everyMs }: { everyMs: number }): VNode {
  const listing = usePages(
    (cursor) => call<DeadLetterPage>('GET /v1/dead-letters', { query: { cursor } }),
    everyMs,
  );
  return (
    <Panel title="Dead letters" aside="Refused records. One may be a revocation">
      <Listed listing={listing} empty="No record was refused.">
        {(letters) => (
          <Table
            rows={letters}
            keyOf={({ id }) => id}
            columns={{
              Refused: ({ refusedAt }) => <Time at={refusedAt} />,
              Record: ({ topic, partition, offset }) => <Id id={`${topic} ${partition}:${offset}`} />,
              Reason: ({ reason }) => <bdi>{reason}</bdi>,
              Holds: ({ holds }) => (
                <bdi>{holds === 'anyone' ? 'Every agent' : holds.join(', ') || 'Nobody'}</bdi>
              ),
              Action: (letter) => <Remedies {...letter} onDone={listing.reload} />,
            }}
          />
        )}
      </Listed>
    </Panel>
  );
}

function Remedies({ id, value, onDone }: DeadLetterItem & { onDone: () => void }): VNode {
  const path = `/v1/dead-letters/${encodeURIComponent(id)}` as const;
  const record = <pre>{startOf(value ?? '')}</pre>;
  return (
    <div class="actions">
      <Confirm
        label="Retry"
        question="Read this record again?"
        act={() => call(`POST ${path}/retry`).then(onDone)}
      >
        {record}
        <p>It is applied if this node's mapper now takes it.</p>
      </Confirm>
      <Confirm
        label="Drop"
        question="Drop this record?"
        danger
        act={() => call(`DELETE ${path}`).then(onDone)}
      >
        {record}
        <p>Whatever it meant never takes effect, and the checks that it holds are answered again.</p>
      </Confirm>
    </div>
  );
}

function startOf(base64: string): string {
  const bytes = atob(base64);
  const text = new TextDecoder().decode(
    Uint8Array.from(bytes.slice(0, SHOWN_BYTES), (byte) => byte.charCodeAt(0)),
  );
  return bytes.length > SHOWN_BYTES ? `${text}…` : text;
}
