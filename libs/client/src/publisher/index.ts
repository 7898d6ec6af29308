export { RefusedError, SaysoError, UnavailableError } from '../errors.js';
export type { Member, Subject, Time } from '../values.js';
export type { Envelope, EventData, EventType, SaysoEvent } from '../wire.js';
export { type Published, Publisher, type PublisherOptions } from './publisher.js';
