import { Fragment, type VNode } from 'preact';
import type { AuditEntry } from '#client';
import { agentsOf, WhyLink } from '../decisions/decision-list.js';
import { EventLine } from '../ui/event.js';
import { useLoad } from '../ui/load.js';
import { Loaded } from '../ui/states.js';
import { Id, Ids, Origin, Time, toneOf, Verdict } from '../ui/words.js';
import { type Moment, momentsOf } from './moments.js';
import { type Suspects, suspectsBetween } from './suspects.js';

interface Flip {
  before: AuditEntry;
  after: AuditEntry;
}

const MOST_SUSPECTS = 10;

const GAPS = {
  pruned: 'The change log no longer goes back this far.',
  too_long: 'There were too many changes in between to read them all.',
};

/** `entries` are oldest first. */
export function Timeline({ entries }: { entries: readonly AuditEntry[] }): VNode {
  return (
    <ol class="timeline" aria-label="Calls">
      {momentsOf(entries).map((moment) => (
        <Fragment key={moment.key}>
          {moment.before && (
            <li class="flip">
              <Cause before={moment.before} after={moment.entry} />
            </li>
          )}
          <Call {...moment} />
        </Fragment>
      ))}
    </ol>
  );
}

function Call({ entry, times }: Moment): VNode {
  return (
    <li class={toneOf(entry)}>
      <Time at={entry.time} precise />
      <p class="line">
        <Verdict decision={entry} /> <Id id={entry.verb} />{' '}
        {entry.resource !== null && (
          <span>
            <span class="quiet">on</span> <Id kind="resource" id={entry.resource} />
          </span>
        )}{' '}
        <span>
          <span class="quiet">by</span> <Ids kind="agent" ids={agentsOf(entry)} />
        </span>{' '}
        <span>
          <span class="quiet">for</span> <Id kind="principal" id={entry.principal} />
        </span>{' '}
        {times > 1 && <strong>× {times}</strong>}
      </p>
      <WhyLink entry={entry} />
    </li>
  );
}

/** Budgets and scopes are not facts, so the change log has nothing on them. */
function Cause({ before, after }: Flip): VNode {
  if (after.reason === 'approval_required' && before.allowed) return <p>The budget ran out.</p>;
  if (before.reason === 'approval_required' && after.allowed)
    return <p>More uses were approved, or the budget's window moved on.</p>;
  if ([before.reason, after.reason].includes('scope_missing'))
    return <p>The agent came with other scopes.</p>;
  return <Changes before={before} after={after} />;
}

function Changes({ before, after }: Flip): VNode {
  return (
    <Loaded load={useLoad((signal) => suspectsBetween(before, after, signal))}>
      {(found) => <Found {...found} />}
    </Loaded>
  );
}

function Found({ events, areNamed, gap }: Suspects): VNode {
  if (events.length === 0) {
    return (
      <p>
        {gap
          ? GAPS[gap]
          : "No change bears on this. Something may have expired, or a condition's input changed."}
      </p>
    );
  }
  return (
    <>
      <p class="kind">
        {areNamed ? 'This changed the answer' : 'Changed in between, and bears on the answer'}
      </p>
      {events.slice(-MOST_SUSPECTS).map((event) => (
        <p class="line">
          <EventLine event={event} /> <Origin event={event} />
        </p>
      ))}
      {events.length > MOST_SUSPECTS && <p class="quiet">These are the last of {events.length}.</p>}
      {gap && <p class="quiet">{GAPS[gap]}</p>}
    </>
  );
}
