import { stampOf, validateEvent } from '../vendor/api.js';

/** The first of these fields that an event has names what it is about. Events about one thing share a partition. */
const NAMESPACES = Object.entries({
  run: 'run',
  principal: 'principal',
  holders: 'holders',
  subgroup: 'group',
  group: 'group',
  workspace: 'resource',
  resource: 'resource',
  role: 'role',
  source: 'source',
});

export interface Inspection {
  /** The record's key, such as `principal:u_read`. */
  key: string;
  /** What the server will overlook because the event is a revocation. */
  warnings: string[];
}

/** Refuses an event, read back from its JSON, that the server would make a dead letter of. */
export function inspect(event: unknown, nowMs: number): Inspection {
  const { body, warnings } = validateEvent(event, stampOf(nowMs), "this machine's clock");
  const data: Partial<Record<string, unknown>> = {
    ...body.data,
    holders: 'holders' in body.data ? body.data.holders?.resource : undefined,
  };
  const [key = body.type] = NAMESPACES.flatMap(([field, namespace]) =>
    typeof data[field] === 'string' ? [`${namespace}:${data[field]}`] : [],
  );
  return { key, warnings: [...warnings] };
}
