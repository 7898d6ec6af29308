import { isJsonObject } from '#api';
import type { DeadLetter } from '../ports/sessions.js';
import type { Eraser } from '../pseudonyms/eraser.js';

/** A refused record may be of any form, so its JSON is searched at every depth, and other bytes as text. */
export function letterWithout(letter: DeadLetter, eraser: Eraser): DeadLetter {
  const { record, reason, holds } = letter;
  const erase = (bytes: Buffer | null): Buffer | null => bytes && bytesWithout(bytes, eraser);
  const headers = Object.fromEntries(
    Object.entries(record.headers).map(([name, bytes]) => [name, erase(bytes)]),
  );
  return {
    ...letter,
    record: { ...record, key: erase(record.key), value: erase(record.value), headers },
    reason: eraser.text(reason),
    holds: holds === 'anyone' ? holds : holds.map(eraser.name),
  };
}

function bytesWithout(bytes: Buffer, eraser: Eraser): Buffer {
  const text = bytes.toString();
  try {
    const before: unknown = JSON.parse(text);
    const after = JSON.stringify(jsonWithout(before, eraser));
    return after === JSON.stringify(before) ? bytes : Buffer.from(after);
  } catch {
    const { id, pseudonym } = eraser.erasure;
    if (eraser.eventId(eraser.name(text)) === text) return bytes;
    // A character for each byte, so that what is no text stays as it is.
    return Buffer.from(
      bytes.toString('latin1').replaceAll(Buffer.from(id).toString('latin1'), pseudonym),
      'latin1',
    );
  }
}

function jsonWithout(value: unknown, eraser: Eraser): unknown {
  if (Array.isArray(value)) return value.map((item) => jsonWithout(item, eraser));
  if (!isJsonObject(value)) return eraser.texts(value);
  const fields = Object.entries(eraser.data(value)).map(([field, inner]) => {
    if (field === 'id' && typeof inner === 'string') return [field, eraser.eventId(inner)];
    return [field, jsonWithout(field === 'by' ? eraser.name(inner) : inner, eraser)];
  });
  return Object.fromEntries(fields);
}
