import {
  isJsonObject,
  type Precondition,
  type Receipt,
  SaysoError,
  validate,
  type WriteTerms,
  writeTermsSchema,
} from '#api';
import {
  authorOf,
  type Event,
  hasScope,
  type Reader,
  refusalOnBehalf,
  requireRole,
  requireWithin,
  type Sender,
  tenantOf,
  unmetCheck,
  unmetCount,
} from '#core';
import { asToldTo } from './keys/access.js';
import type { Clock } from './ports/clock.js';
import { unnamed } from './pseudonyms/reading.js';
import { Reads } from './read/reads.js';
import { confinementOf } from './write/confinement.js';
import { draftReader } from './write/draft-reader.js';
import type { Result, Write } from './write/write.js';
import { Writer } from './write/writer.js';

const TERMS = ['onBehalfOf', 'onbehalfof', 'preconditions'];

/** A caller's events, with the terms on which they are to be applied: on whose behalf, and only if what is so. */
export class WriteRequests {
  constructor(
    private readonly writer: Writer,
    private readonly reads: Reads,
    private readonly clock: Clock,
  ) {}

  /** Takes an event, an array of them, or an object with those as `events`. */
  send(caller: Sender, input: unknown): Promise<Receipt> {
    return this.apply(caller, input).catch((error: unknown) => {
      throw asToldTo(caller, error);
    });
  }

  private async apply(caller: Sender, input: unknown): Promise<Receipt> {
    const { events: sent, ...rest } =
      isJsonObject(input) && 'events' in input && !('type' in input) ? input : { events: input };
    refuseMisplacedTerms(sent);
    if (Object.keys(rest).length === 0) return this.writer.send(caller, sent);

    const terms = validate(writeTermsSchema, rest, 'invalid_request');
    const { onBehalfOf, preconditions, waitForFeed } = terms;
    if (preconditions?.length && !hasScope(caller, 'check'))
      throw new SaysoError(
        'forbidden',
        'preconditions: tell of access, so the key also needs the scope "check"',
      );
    const [events, isArray] = [await this.writer.admitted(caller, sent), Array.isArray(sent)];
    // The terms are judged on facts that are at least as fresh as a check's.
    const principal = preconditions?.length ? undefined : onBehalfOf;
    await this.reads.answer(
      caller,
      this.reads.consistencyOf({ waitForFeed, principal, verb: '' }),
      () => true,
    );
    const author = authorOf({ ...caller, by: onBehalfOf ?? caller.by });
    return this.writer.apply(author, events, isArray, (write) =>
      this.applyOn(caller, terms, write, events, isArray),
    );
  }

  protected readerOf({ transaction, policy }: Write): Promise<Reader['read']> {
    return draftReader(transaction.draft, policy);
  }

  private async applyOn(
    caller: Sender,
    { onBehalfOf, preconditions }: WriteTerms,
    write: Write,
    events: readonly Event[],
    isArray: boolean,
  ): Promise<Result[]> {
    const read = await this.readerOf(write);
    const requireAll = async (isAfter: boolean): Promise<void> => {
      for (const [index, precondition] of preconditions?.entries() ?? []) {
        if (Boolean(precondition.after) !== isAfter) continue;
        await this.require(caller, precondition, write, read).catch((error: unknown) => {
          throw error instanceof SaysoError
            ? new SaysoError(error.code, `preconditions[${index}]: ${error.message}`)
            : error;
        });
      }
    };
    await requireAll(false);
    const confinement = await confinementOf(caller, write, this.clock);
    const admit = async (event: Event): Promise<void> => {
      await confinement.admit?.(event);
      if (onBehalfOf !== undefined) await this.admit(onBehalfOf, event, write, read);
    };
    const results = await write.applyRequest(events, { isArray, ...confinement, admit });
    await requireAll(true);
    return results;
  }

  private async admit(
    principal: string,
    event: Event,
    { transaction }: Write,
    read: Reader['read'],
  ): Promise<void> {
    // With a time, it could take effect at a moment when the person held nothing, or outrank a revocation.
    if (event.time !== undefined || event.copied !== undefined)
      throw new SaysoError('invalid_event', 'onBehalfOf: takes no event with a time or an importid');
    const asker = await read((world) => unnamed(world, { principal }));
    const refusal = await refusalOnBehalf(transaction.draft, read, asker, event, this.clock.now());
    if (refusal !== undefined) throw new SaysoError('forbidden', `onBehalfOf: ${refusal}`);
  }

  private async require(
    caller: Sender,
    { check, grants }: Precondition,
    { transaction }: Write,
    read: Reader['read'],
  ): Promise<void> {
    const now = this.clock.now();
    await transaction.pause();
    const tenant = tenantOf(caller);
    await read((world) => {
      requireWithin(world, caller, { resource: (grants ?? check)?.resource });
      if (tenant && grants) requireRole(world, tenant, 'grants.role', grants.role, grants.resource);
    });
    const unmet = grants
      ? await unmetCount(transaction.draft, read, grants, now)
      : check &&
        (await read((world) => unmetCheck(world, unnamed(world, check), check.allowed ?? true, now)));
    if (unmet) throw new SaysoError('precondition_failed', unmet);
  }
}

/** A revocation is not refused for a field that it does not know, so these would be ignored there. */
function refuseMisplacedTerms(sent: unknown): void {
  for (const event of Array.isArray(sent) ? (sent as unknown[]) : [sent]) {
    if (!isJsonObject(event)) continue;
    const { data } = event;
    const term = TERMS.find((name) => name in event || (isJsonObject(data) && name in data));
    if (term) throw new SaysoError('invalid_request', `${term}: goes beside "events", and not in an event`);
  }
}
