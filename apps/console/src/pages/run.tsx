import type { VNode } from 'preact';
import type { Explanation } from '#client';
import { call } from '../api/http.js';
import { audit, explain, NOBODY, policyVerbs } from '../api/reads.js';
import { Timeline } from '../run/timeline.js';
import { Confirm } from '../ui/confirm.js';
import { useLoad, usePages } from '../ui/load.js';
import { Heading, Panel } from '../ui/panel.js';
import { Listed } from '../ui/states.js';
import { Badge, Id, Origin } from '../ui/words.js';

const POLL_MS = 2000;
const ENDINGS: Partial<Record<Explanation['reason'], string>> = {
  run_stopped: 'stopped',
  run_expired: 'expired',
};

export function RunPage({ id }: { id: string }): VNode {
  const calls = usePages((cursor) => audit({ run: id, limit: 200, cursor }), POLL_MS);
  const standing = useLoad(() => standingOf(id), POLL_MS);
  const ending = standing.value && ENDINGS[standing.value.reason];

  async function stopRun(): Promise<void> {
    await call('POST /v1/events', { body: { type: 'run.stopped', source: 'console', data: { run: id } } });
    standing.reload();
  }

  return (
    <>
      <Heading kind="Run" title={id}>
        {ending ? (
          <p class="line" role="status">
            <Badge tone="bad">{ending}</Badge> <Origin event={standing.value?.cause?.event ?? {}} />
          </p>
        ) : (
          <Confirm label="Stop run" question="Stop this run?" danger act={stopRun}>
            <p>
              Every later call of <Id id={id} /> is denied, and those that are running are told to stop. It
              cannot be undone.
            </p>
            <p class="quiet">
              An agent can start another run. To stop it for good, cut it off for this person, or suspend it.
            </p>
          </Confirm>
        )}
      </Heading>
      <Panel title="Timeline" aside={calls.more ? 'The latest calls, oldest first' : 'Oldest first'}>
        <Listed listing={calls} empty="The audit log has no call of this run.">
          {(entries) => <Timeline entries={entries.toReversed()} />}
        </Listed>
      </Panel>
    </>
  );
}

/** Any known verb will do: an ended run denies before a grant is looked for. */
async function standingOf(run: string): Promise<Explanation> {
  const [verb = NOBODY] = await policyVerbs();
  const delegation = { actor: NOBODY, scopes: [verb], run };
  return explain({ principal: NOBODY, verb, resource: NOBODY, delegation, waitForFeed: false });
}
