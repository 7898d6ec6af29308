import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  type Event,
  implausibility,
  isJsonObject,
  isRevocation,
  messageOf,
  parseEvents,
  type Stamp,
  stampOf,
} from '#core';
import type { FeedRecord } from '#store';
import { decodeJson, decodeText } from '../platform/decode.js';
import { within } from '../platform/lifetime.js';
import { labelOf, type Settings } from '../settings/settings.js';

/** The default export of SAYSO_KAFKA_MAPPER. `builtIn` reads a record as Sayso does without a mapper. */
type Mapper = (record: FeedRecord, builtIn: (record: FeedRecord) => unknown[]) => unknown;

export interface Accepted {
  readonly record: FeedRecord;
  readonly events: readonly Event[];
  /** Its timestamp, or the time of reading if that is implausible. */
  readonly recorded: Stamp;
  readonly isPlausible: boolean;
}

export type Reading = Accepted | { readonly record: FeedRecord; readonly refusal: string };

const MAPPER_TIMEOUT_MS = 10_000;
const OVERDUE = Symbol('overdue');
const MAX_REFUSAL_LENGTH = 1000;

/** Turns Kafka records into validated events. It never throws: a record is accepted or refused. */
export class RecordReader {
  constructor(private readonly mapper?: Mapper) {}

  static async load({ kafkaMapper: file }: Settings): Promise<RecordReader> {
    if (file === undefined) return new RecordReader();
    try {
      const { default: mapper } = (await import(pathToFileURL(resolve(file)).href)) as { default?: unknown };
      if (typeof mapper !== 'function') throw new Error('its default export is not a function');
      return new RecordReader(mapper as Mapper);
    } catch (cause) {
      throw new Error(`${labelOf('kafkaMapper')} cannot be loaded: ${messageOf(cause)}`, { cause });
    }
  }

  async read(record: FeedRecord, now: Stamp): Promise<Reading> {
    try {
      const inputs = this.mapper ? await map(this.mapper, record) : builtIn(record);
      const events = parseEvents(inputs.length === 1 && !Array.isArray(inputs[0]) ? inputs[0] : inputs, now);
      const problem = implausibility({ milliseconds: record.timestamp, microseconds: 0 }, now);
      if (problem && events.some(({ time, type }) => time === undefined && !isRevocation(type))) {
        throw new Error(`the event has no time, and the record's timestamp ${problem}`);
      }
      return { record, events, recorded: problem ? now : stampOf(record.timestamp), isPlausible: !problem };
    } catch (error) {
      return { record, refusal: messageOf(error).slice(0, MAX_REFUSAL_LENGTH) };
    }
  }
}

async function map(mapper: Mapper, record: FeedRecord): Promise<unknown[]> {
  try {
    const mapping = mapper({ ...record, headers: { ...record.headers } }, builtIn);
    const result: unknown = Array.isArray(mapping)
      ? mapping
      : await within(MAPPER_TIMEOUT_MS, Promise.resolve(mapping), OVERDUE);
    if (result === OVERDUE) throw new Error(`no result within ${MAPPER_TIMEOUT_MS} ms`);
    // A forgotten `return` must not pass for "ignore this record".
    if (!Array.isArray(result))
      throw new Error('it must return an array of events, or [] to ignore the record');
    // The events as they would have come over the wire: a Date is a time, and `undefined` is absent.
    return JSON.parse(JSON.stringify(result)) as unknown[];
  } catch (cause) {
    throw new Error(`the mapper failed: ${messageOf(cause)}`, { cause });
  }
}

/** A CloudEvent in structured or binary mode, a plain `{type, data}`, or an array of such. */
function builtIn({ value, headers: given }: FeedRecord): unknown[] {
  const headers = new Map(Object.entries(given).map(([name, bytes]) => [name.toLowerCase(), bytes]));
  const isStructured = /^application\/cloudevents/i.test(headers.get('content-type')?.toString() ?? '');
  const body = value ? decodeJson(value, 'the value') : undefined;
  if (isStructured || !headers.has('ce_type')) {
    // A record without a value is a tombstone, there for compaction.
    return body === undefined ? [] : (Array.isArray(body) ? body : [body]).map(withDecodedData);
  }
  const attributes = [...headers].flatMap(([name, bytes]) =>
    name.startsWith('ce_') && bytes
      ? [[name.slice(3), decodeText(bytes, `the header ${name}`)] as const]
      : [],
  );
  return [{ ...Object.fromEntries(attributes), data: body }];
}

function withDecodedData(event: unknown): unknown {
  if (!isJsonObject(event) || typeof event.data_base64 !== 'string' || event.data != null) return event;
  const { data_base64: encoded, ...rest } = event;
  return { ...rest, data: decodeJson(Buffer.from(encoded, 'base64'), 'data_base64') };
}
