import type { VNode } from 'preact';
import type { CallApproval, Settlement } from '#client';
import { call } from '../api/http.js';
import { Confirm } from '../ui/confirm.js';
import { Table } from '../ui/table.js';
import { Id, Time } from '../ui/words.js';

/** What is drawn as nothing, or reorders the text around it. */
const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\x7f-\x9f\u2028\u2029]/gu;

/** The single calls that await a person. */
export function Calls({ calls, onDone }: { calls: CallApproval[]; onDone: () => void }): VNode {
  return (
    <Table
      rows={calls}
      keyOf={({ id }) => id}
      columns={{
        Asked: ({ requestedAt }) => <Time at={requestedAt} />,
        Agent: ({ actor }) => <Id kind="agent" id={actor} />,
        Principal: ({ principal }) => <Id kind="principal" id={principal} />,
        Verb: ({ verb }) => <Id id={verb} />,
        Resource: ({ resource }) => resource !== undefined && <Id kind="resource" id={resource} />,
        Run: ({ run }) => run !== undefined && <Id kind="run" id={run} />,
        Arguments: (row) => <Arguments of={row} />,
        Action: (row) => <Settle request={row} onDone={onDone} />,
      }}
    />
  );
}

/** A model wrote them, and they are what is approved, so all of them shows, as text. */
function Arguments({ of }: { of: CallApproval }): VNode {
  const escaped = (text: string): string =>
    text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return <pre class="whole">{JSON.stringify(of.arguments, null, 2).replace(INVISIBLE, escaped)}</pre>;
}

function Settle({ request, onDone }: { request: CallApproval; onDone: () => void }): VNode {
  const { id, actor, verb, resource, principal, cause } = request;
  const settle = (decision: Settlement['decision']) => (): Promise<void> =>
    call(`POST /v1/approvals/${encodeURIComponent(id)}`, { body: { decision } }).then(onDone);
  const summary = (
    <>
      <p>
        <Id id={actor} /> asks to use <Id id={verb} /> once, for <Id id={principal} />,{' '}
        {resource === undefined ? (
          'in a search'
        ) : (
          <>
            on <Id id={resource} />
          </>
        )}
        .
      </p>
      <p class="quiet">
        It needs approval: <bdi>{cause}</bdi>.
      </p>
      <Arguments of={request} />
    </>
  );
  return (
    <div class="actions">
      <Confirm label="Approve" question="Approve this call?" act={settle('approve')}>
        {summary}
      </Confirm>
      <Confirm label="Deny" question="Deny this call?" danger act={settle('deny')}>
        {summary}
      </Confirm>
    </div>
  );
}
