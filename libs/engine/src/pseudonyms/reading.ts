import { chainOf, principalKey, type World } from '#core';
import { aliasOf, Eraser, type Naming } from './eraser.js';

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
  const ids = [principal ?? [], delegation ? chainOf(delegation) : []].flat();
  return erasersOf(world, ids).reduce((asked, eraser) => eraser.question(asked), question);
}
