/** What an erasure does to the things that every store keeps in a form of its own. */
import { type Fact, isSlotKey, principalKey, slotOf, UNTOLD } from '#core';
import { type CallRequest, erasedFrom, type Eraser, type Erasers } from '#engine';

type Version = Pick<Fact, 'owner' | 'target' | 'kind' | 'qualifier' | 'value' | 'eventId' | 'author'> & {
  revision: number;
};

export function versionWithout<Each extends Version>(version: Each, erasers: Erasers): Each {
  const moved = erasedFrom(version, version.revision, erasers, (each, eraser) => {
    const isOwn = each.kind === 'properties' && each.owner === principalKey(eraser.erasure.id);
    return {
      ...each,
      owner: eraser.key(each.owner),
      target: eraser.key(each.target),
      value: isOwn ? null : each.value,
    };
  });
  // However new it is: the commit of another erasure may have made it.
  return erasers.reduce((each, eraser) => eraser.fact(each), moved);
}

export function touchedWithout<Key extends string>(
  touched: readonly Key[],
  revision: number,
  erasers: Erasers,
): (Key | typeof UNTOLD)[] {
  const isKept = (key: string): boolean =>
    isSlotKey(key)
      ? Object.values(slotOf(key)).every(isKept)
      : erasedFrom(key, revision, erasers, (each, eraser) => eraser.key(each)) === key;
  return touched.map((key) => (isKept(key) ? key : UNTOLD));
}

export function callWithout(call: CallRequest, eraser: Eraser): CallRequest {
  const isOwn = call.principal === eraser.erasure.id;
  return {
    ...eraser.data({ ...call }),
    arguments: isOwn ? '{}' : JSON.stringify(eraser.texts(JSON.parse(call.arguments))),
    settledBy: eraser.name(call.settledBy),
  };
}
