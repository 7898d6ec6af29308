import { SaysoError } from '#api';
import { admitEvent, admitMembership, type ApiKey, type Event, tenantOf } from '#core';
import type { Clock } from '../ports/clock.js';
import { draftReader } from './draft-reader.js';
import type { RequestOptions, Write } from './write.js';

/** Keeps a key with `under` to its tenant. Each event is judged on the draft, so no move can slip in before it. */
export async function confinementOf(
  caller: ApiKey,
  { transaction, policy }: Write,
  clock: Clock,
): Promise<RequestOptions> {
  const tenant = tenantOf(caller);
  if (!tenant) return {};
  const read = await draftReader(transaction.draft, policy);
  const admit = async (event: Event): Promise<void> => {
    const { time, copied, origin } = event;
    // With a time, it could outrank the operator's revocation, and would be applied even where it makes a cycle.
    if (time !== undefined || copied !== undefined)
      throw new SaysoError('forbidden', 'time: a key with "under" sends no event with a time or an importid');
    // Another source's event with the same id would be dropped as a repeat.
    if (origin.source !== null) tenant.requireName('source', origin.source);
    await read((world) => admitEvent(world, tenant, event));
    await admitMembership(transaction.draft, read, tenant, event, clock.now());
  };
  return { isConfined: true, admit };
}
