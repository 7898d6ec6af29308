import type { ComponentChildren, VNode } from 'preact';
import type { Decision, Witness } from '#client';
import { linkTo } from '../routes.js';

export type IdKind = 'principal' | 'resource' | 'run' | 'agent' | 'group' | 'role' | 'verb';

export type Tone = 'good' | 'bad' | 'warn' | 'neutral';

function linkOf(kind: IdKind | undefined, id: string): string | undefined {
  if (kind === 'agent') return linkTo('decisions', { actor: id });
  return kind === 'principal' || kind === 'resource' || kind === 'run' ? linkTo(kind, { id }) : undefined;
}

/** Someone else's text, isolated so that its direction cannot reorder ours. It links to its page, if it has one. */
export function Id({ kind, id }: { kind?: IdKind; id: string }): VNode {
  const [href, text] = [linkOf(kind, id), <bdi class="id">{id}</bdi>];
  return href === undefined ? text : <a href={href}>{text}</a>;
}

export function Ids({ kind, ids }: { kind?: IdKind; ids: readonly string[] }): VNode {
  return (
    <span class="ids">
      {ids.map((id) => (
        <Id kind={kind} id={id} />
      ))}
    </span>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function toneOf({ allowed, reason }: Decision): Tone {
  if (allowed) return 'good';
  return reason === 'approval_required' ? 'warn' : 'bad';
}

/** The reasons about an agent whose names do not say enough. */
const MEANINGS: Partial<Record<Decision['reason'], string>> = {
  outside_task: 'the run was not started for this',
  run_expired: 'the run is past its expiry',
  run_mismatch: 'the run is for another person, agent or token',
  run_required: 'the agent may act only in a started run',
  delegation_revoked: 'the agent is cut off for this person',
};

export function Verdict({
  decision,
  isExplained,
}: {
  decision: Decision & { feedBypassed?: true };
  isExplained?: boolean;
}): VNode {
  const meaning = !isExplained && MEANINGS[decision.reason];
  return (
    <>
      <Badge tone={toneOf(decision)}>{decision.allowed ? '✓ allowed' : `✕ ${decision.reason}`}</Badge>
      {meaning && <span class="quiet"> {meaning} </span>}
      {decision.feedBypassed && <Badge tone="warn">feed bypassed</Badge>}
    </>
  );
}

/** In UTC, as the logs are. The date is left out of today's times. */
export function Time({ at, precise }: { at: string; precise?: boolean }): VNode {
  const [date = '', clock = ''] = new Date(at).toISOString().split('T');
  const day = new Date().toISOString().startsWith(date) ? '' : `${date} `;
  return (
    <time dateTime={at} title={at}>
      {day}
      {clock.slice(0, precise ? 12 : 8)}Z
    </time>
  );
}

/** When an event happened, and who said so. */
export function Origin({ event: { time, source, id } }: { event: Partial<Witness> }): VNode {
  return (
    <span class="origin">
      {time !== undefined && <Time at={time} />}
      {source !== undefined && (
        <span>
          {' '}
          from <Id id={source} />
        </span>
      )}
      {id !== undefined && (
        <span>
          {' '}
          event <Id id={id} />
        </span>
      )}
    </span>
  );
}

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
