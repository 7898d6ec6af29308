import { buildRecord, type Draft, type Policy, SELF } from '#core';

const POLICY = { owner: 'policy', target: SELF } as const;

/** A policy may be large, and other writes wait while it is compared. */
const texts = new WeakMap<Policy, string>();

/** The policy as a write has it. `known` is a recent one, which saves compiling it again. */
export async function storedPolicy(draft: Draft, known?: Policy): Promise<Policy> {
  await draft.loadSlots([POLICY]);
  const stored = draft.inSlot(POLICY, 'document');
  if (known && !texts.has(known)) texts.set(known, JSON.stringify(known.document));
  return known && texts.get(known) === stored[0]?.value ? known : (buildRecord('policy', stored) as Policy);
}
