import type { VNode } from 'preact';
import type { GrantStep } from '#client';
import { Id, Time } from './words.js';

export type Limits = Pick<GrantStep, 'label' | 'startsAt' | 'condition'>;

/** What sets a grant or membership apart, besides its expiry. */
export function Terms({ label, startsAt, condition }: Limits): VNode {
  return (
    <>
      {label !== undefined && (
        <span class="origin">
          {' '}
          labelled <Id id={label} />
        </span>
      )}
      {startsAt !== undefined && (
        <span class="origin">
          {' '}
          from <Time at={startsAt} />
        </span>
      )}
      {condition && (
        <span class="origin">
          {' '}
          if <Id id={condition.name} /> {condition.params && <Id id={JSON.stringify(condition.params)} />}
        </span>
      )}
    </>
  );
}

export function Whoever({ resource, role, verb }: NonNullable<GrantStep['holders']>): VNode {
  return (
    <span>
      whoever {role === undefined ? 'may' : 'is'} <Id id={role ?? verb ?? ''} /> on{' '}
      <Id kind="resource" id={resource} />
    </span>
  );
}
