export { RefusedError, SaysoError, UnavailableError } from '../errors.js';
export type { SaysoEvent } from '../wire.js';
export { Outbox, type OutboxOptions, type Written } from './outbox.js';
export type { Destination, RelayOptions } from './relay.js';
export { outboxSchema } from './schema.js';
export type { Queryable, SqlTag } from './table.js';
