import type { VNode } from 'preact';
import type { ChangeEvent } from '#client';
import { Id, type IdKind } from './words.js';

const KIND_OF_FIELD = new Map<string, IdKind>([
  ['principal', 'principal'],
  ['run', 'run'],
  ...['resource', 'workspace', 'to', 'parent', 'under'].map((field) => [field, 'resource'] as const),
]);

const LONGEST_VALUE = 120;

/** Goes by the fields, so that it can show any type of event. */
export function EventLine({ event: { type, data } }: { event: ChangeEvent }): VNode {
  return (
    <span class="event">
      <strong>{type}</strong>
      {Object.entries(data).map(([field, value]) => (
        <span>
          {' '}
          <span class="quiet">{field}</span>{' '}
          {typeof value === 'string' ? (
            <Id kind={KIND_OF_FIELD.get(field)} id={value} />
          ) : (
            <Id id={abridged(value)} />
          )}
        </span>
      ))}
    </span>
  );
}

function abridged(value: unknown): string {
  const json = JSON.stringify(value);
  return json.length > LONGEST_VALUE ? `${json.slice(0, LONGEST_VALUE)}…` : json;
}
