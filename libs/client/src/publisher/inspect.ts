import { randomUUID } from 'node:crypto';
import { RefusedError, rootMessageOf } from '../errors.js';
import { toJson } from '../json.js';
import { originSchema, stampOf, validateEvent } from '../vendor/api.js';
import type { SaysoEvent } from '../wire.js';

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

export interface Sealed extends Inspection {
  /** Its JSON. */
  value: string;
  id: string;
  time: string | undefined;
}

/** A valid event with its envelope, so that Sayso applies it once however often it is sent. */
export function sealed(event: SaysoEvent, source: string): Sealed {
  const envelope = {
    specversion: event.specversion ?? '1.0',
    id: event.id ?? randomUUID(),
    source: event.source ?? source,
  };
  const value = toJson({ ...event, ...envelope }, 'invalid_event');
  // What is judged is what the server will read, with Dates as text and undefined fields gone.
  const written = JSON.parse(value) as Pick<Sealed, 'id' | 'time'>;
  return { ...inspect(written, Date.now()), value, id: written.id, time: written.time };
}

/** A `map` whose failure is a refusal that names the event. */
export function eachOf<Value>(
  events: SaysoEvent | readonly SaysoEvent[],
  convert: (event: SaysoEvent) => Value,
): Value[] {
  return [events].flat().map((event, index) => {
    try {
      return convert(event);
    } catch (error) {
      throw new RefusedError('invalid_event', `events[${index}]: ${rootMessageOf(error)}`, { index });
    }
  });
}

export function validSource(source: string): string {
  const problem = originSchema.safeParse(source).error?.issues[0]?.message;
  if (problem) throw new RefusedError('invalid_option', `source: ${problem}`);
  return source;
}
