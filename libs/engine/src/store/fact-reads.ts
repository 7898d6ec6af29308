import type { FactSource } from '#core';

/** One call of a FactSource. */
export type Read = {
  [Method in keyof FactSource]: { readonly method: Method; readonly args: Parameters<FactSource[Method]> };
}[keyof FactSource];

/** A source whose every call goes to `answer`. */
export function sourceOf(answer: (read: Read) => Promise<unknown[]>): FactSource {
  return new Proxy({} as FactSource, {
    get:
      (_, method) =>
      (...args: unknown[]) =>
        answer({ method, args } as Read),
  });
}

/** With `limit`, a load whose size its arguments do not tell may stop at that many facts. */
export function perform(source: FactSource, { method, args }: Read, limit = Infinity): Promise<unknown[]> {
  const isLimited = limit < Infinity && (method === 'related' || method === 'lineage');
  const methods = source as unknown as Record<keyof FactSource, (...given: unknown[]) => Promise<unknown[]>>;
  return methods[method](...args, ...(isLimited ? [limit] : []));
}
