import type { VNode } from 'preact';
import { Terms } from '../ui/terms.js';
import { Id, Origin, Time, type Tone } from '../ui/words.js';
import type { Edge, Step } from './steps.js';

/** A longer path runs down the page, as every path does on a narrow screen. */
const MOST_ACROSS = 5;

export function Path({ label, steps, tone }: { label: string; steps: readonly Step[]; tone: Tone }): VNode {
  return (
    <ol class={`path ${tone} ${steps.length > MOST_ACROSS ? 'down' : 'across'}`} aria-label={label}>
      {steps.map(({ edge, kind, id }) => (
        <li>
          {edge && <Arrow {...edge} />}
          <div class="node">
            <span class="kind">{kind}</span> <Id kind={kind} id={id} />
          </div>
        </li>
      ))}
    </ol>
  );
}

function Arrow({ label, term, limits, expiresAt, event, isBroken }: Edge): VNode {
  return (
    <div class={isBroken ? 'edge broken' : 'edge'}>
      <span class="says">
        {label} {term !== undefined && <Id id={term} />}
      </span>
      {isBroken ? <span class="arrow" role="img" aria-label="broken here" /> : <span class="arrow" />}
      <span class="since">
        {event && <Origin event={event} />}
        {limits && <Terms {...limits} />}
        {expiresAt !== undefined && (
          <span class="origin">
            until <Time at={expiresAt} />
          </span>
        )}
      </span>
    </div>
  );
}
