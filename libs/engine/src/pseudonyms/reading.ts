import { chainOf, principalKey, type World } from '#core';
import { aliasOf, Eraser, type Naming } from './eraser.js';

const pseudonymOf = (id: string): string => aliasOf(id).pseudonym;

/** For those of the ids that were erased. */
export function erasersOf(world: World, ids: Iterable<string>): Eraser[] {
  const erasers: Eraser[] = [];
  for (const id of ids) {
    // An id that has any fact is in use, which spares nearly every check the hash.
    if (!world(principalKey(id)).isBlank) continue;
    const alias = aliasOf(id);
    if (world(principalKey(alias.pseudonym)).isErased) erasers.push(new Eraser({ ...alias, inLinks: false }));
  }
  return erasers;
}

/** The question as it is decided and recorded: about the pseudonym of anyone in it who was erased. */
export function unnamed<Question extends Naming>(world: World, question: Question): Question {
  if (!world('relations').hasErasures) return question;
  const { principal, delegation } = question;
  const agents = delegation ? chainOf(delegation) : [];
  const erasers = erasersOf(world, [principal ?? [], agents].flat());
  const asked = erasers.reduce((each, eraser) => eraser.question(each), { ...question, pseudonymOf });
  // An agent that was cut off stays so when it comes back, though that fact now has its pseudonym.
  const revoked =
    asked.principal === undefined ? undefined : world(principalKey(asked.principal)).revokedAgents;
  const alias = revoked && agents.map(aliasOf).find(({ pseudonym }) => revoked.has(pseudonym));
  return alias
    ? { ...asked, delegation: new Eraser({ ...alias, inLinks: false }).question(asked).delegation }
    : asked;
}
