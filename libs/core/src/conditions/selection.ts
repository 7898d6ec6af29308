import { isJsonObject } from '#api';

/** Parts of a JSON value: all of it, or some parts of some of its fields. */
export type Selection = 'all' | ReadonlyMap<string, Selection>;

export function selectionOf(paths: readonly (readonly string[])[]): Selection {
  if (paths.some((path) => path.length === 0)) return 'all';
  const rests = new Map<string, string[][]>(paths.map(([field = '']) => [field, []]));
  for (const [field = '', ...rest] of paths) rests.get(field)?.push(rest);
  return new Map(Array.from(rests, ([field, rest]) => [field, selectionOf(rest)]));
}

export function selected(value: unknown, selection: Selection): unknown {
  if (selection === 'all' || !isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([field, inner]) => {
      const part = selection.get(field);
      return part && inner !== undefined ? [[field, selected(inner, part)]] : [];
    }),
  );
}

/** The value without the field at `path`. It is the very same value if that has no such field. */
export function without(value: unknown, [field = '', ...rest]: readonly string[]): unknown {
  if (!isJsonObject(value) || !Object.hasOwn(value, field)) return value;
  const inner = rest.length > 0 ? without(value[field], rest) : undefined;
  return inner === value[field] ? value : { ...value, [field]: inner };
}
