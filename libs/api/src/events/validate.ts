import { z } from 'zod';
import { quote, SaysoError } from '../values/errors.js';
import { holdsInexactInteger, isJsonObject } from '../values/json.js';
import { LIMITS } from '../values/limits.js';
import { formatMilliseconds, type Instant, MAX_SKEW, type Stamp, stampOf } from '../values/time.js';
import {
  describeUnknownKeys,
  INEXACT,
  refuseIfHuge,
  textOfAtMost,
  timeSchema,
  validate,
} from '../values/validation.js';
import { EVENT_DATA, type EventBody, type EventType, isRevocation } from './catalog.js';

export const originSchema = textOfAtMost(LIMITS.originBytes);

export const envelopeSchema = z.object({
  specversion: z.literal('1.0').nullish(),
  id: originSchema
    .nullish()
    .describe('An event that has both `source` and `id` is applied once, however often it is sent.'),
  source: originSchema.nullish(),
  type: z.string(),
  time: timeSchema.nullish().describe('For each fact, the latest time wins.'),
  by: z.unknown().optional().describe('For history: the id of whoever made the change.'),
  reason: z.unknown().optional().describe('For history: why, as text.'),
  originid: originSchema
    .nullish()
    .describe('In an export, the id of the event that a line restates. Not used for de-duplication.'),
  restored: z.boolean().nullish().describe('In an export: it restates a fact, and keeps its place in time.'),
  importid: textOfAtMost(LIMITS.importIdBytes)
    .nullish()
    .describe('It is a row of this import, and gives back nothing that was taken otherwise.'),
});

const compiledEnvelope = z.compile(envelopeSchema);
const compiledData = new Map<EventType, z.ZodType>();

const CLOUDEVENTS_ATTRIBUTE = /^[a-z0-9]+$/;

export interface ValidEvent {
  readonly envelope: z.infer<typeof envelopeSchema>;
  readonly body: EventBody;
  /** Its time, if it has one that can be believed. */
  readonly stamp: Stamp | undefined;
  /** The faults that would have had it refused, were it not a revocation. */
  readonly warnings: readonly string[];
}

/** Validates what a sender wrote, which never depends on the state. `clock` says whose time `now` is. */
export function validateEvent(input: unknown, now: Stamp, clock?: string): ValidEvent {
  if (!isJsonObject(input)) throw new SaysoError('invalid_event', 'an event must be an object');
  const envelope = validate(compiledEnvelope, input, 'invalid_event');
  const { time } = envelope;
  const type = knownType(envelope.type);
  const warnings: string[] = [];
  const objectTo = (problem: string, remedy: string): void => {
    if (!isRevocation(type)) throw new SaysoError('invalid_event', problem);
    warnings.push(`${problem} (${remedy})`);
  };

  const schema: z.ZodObject = EVENT_DATA[type];
  // A revocation is not refused for a field that it ignores, and all its own are plain values.
  if (!isRevocation(type)) refuseIfHuge(input.data, 'invalid_event');
  const strayKeys = Object.keys(input).filter((key) => !CLOUDEVENTS_ATTRIBUTE.test(key));
  const strayData = Object.keys(isJsonObject(input.data) ? input.data : {}).filter(
    (key) => !Object.hasOwn(schema.shape, key),
  );
  const remedy =
    type === 'role.changed' ? 'the other roles are revoked, and this one is not granted' : 'ignored';
  if (type === 'sessions.revoked' && strayData.includes('actor'))
    warnings.push('this cuts off every agent of the principal; "delegation.revoked" cuts off one');
  if (strayKeys.length > 0) objectTo(describeUnknownKeys(strayKeys), remedy);
  if (strayData.length > 0) objectTo(`data: ${describeUnknownKeys(strayData)}`, remedy);

  const body = {
    type,
    data: validate(compiledDataOf(type), input.data, 'invalid_event', ['data']),
  } as EventBody;
  if (body.type === 'role.changed' && warnings.length > 0) body.data.revokeOnly = true;
  // A store may hold one already, and its export must restore.
  if ('properties' in body.data && holdsInexactInteger(body.data.properties)) {
    const problem = `data.properties: ${INEXACT}`;
    if (!envelope.restored) throw new SaysoError('invalid_event', problem, { place: ['data', 'properties'] });
    warnings.push(problem);
  }

  const timeProblem = time && implausibility(time, now, clock);
  if (timeProblem) {
    const spared = time.milliseconds < 0 ? '' : giveNothing(body, timeProblem);
    objectTo(`time: ${timeProblem}`, `taken as untimed${spared}`);
  }

  const stamp = time && !timeProblem ? stampOf(time.milliseconds, time.microseconds) : undefined;
  return { envelope, body, stamp, warnings };
}

/** What is dated ahead may take away today, but not give. Says what is left out for that. */
function giveNothing({ type, data }: EventBody, problem: string): string {
  // There is no leaving one parent without joining another.
  if (type === 'workspace.migrated') throw new SaysoError('invalid_event', `time: ${problem}`);
  if (type === 'role.changed') {
    data.revokeOnly = true;
    return '; the other roles are revoked, and this one is not granted';
  }
  if (!('keepBlocks' in EVENT_DATA[type].shape)) return '';
  Object.assign(data, { keepBlocks: true });
  return '; blocks stay';
}

function compiledDataOf(type: EventType): z.ZodType {
  const schema = compiledData.get(type) ?? z.compile<z.ZodType>(EVENT_DATA[type]);
  compiledData.set(type, schema);
  return schema;
}

/** A stamp from the future would outrank every revocation until then, and one from year 1 is an unset field. */
export function implausibility(
  { milliseconds, microseconds }: Instant,
  now: Stamp,
  clock = "the server's clock",
): string | undefined {
  if (milliseconds < 0) return `${formatMilliseconds(milliseconds)} is before 1970`;
  if (stampOf(milliseconds, microseconds) <= now + MAX_SKEW) return undefined;
  return `${formatMilliseconds(milliseconds)} is over 60 s ahead of ${clock}`;
}

function knownType(type: string): EventType {
  if (Object.hasOwn(EVENT_DATA, type)) return type as EventType;
  throw new SaysoError('invalid_event', `type: ${quote(type)} is not an event type`);
}

/** An event as Sayso sends it, in a watch or an export. */
export const cloudEventSchema = z.object({
  specversion: z.literal('1.0'),
  id: z.string().optional(),
  source: z.string().optional(),
  originid: z.string().optional(),
  restored: z.literal(true).optional(),
  by: z.string().optional(),
  reason: z.string().optional(),
  type: z.string(),
  time: z.iso.datetime().optional(),
  data: z.record(z.string(), z.unknown()),
});

export type CloudEvent = z.infer<typeof cloudEventSchema>;
