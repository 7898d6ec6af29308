/** A service may echo its request, and an HTTP library may hang it on an error. No model or log gets a token so. */

function redacted(text: string, tokens: readonly string[]): string {
  return tokens.reduce((rest, token) => rest.replaceAll(token, '[token]'), text);
}

/** Looks at every string that can be reached, hidden fields included, and runs no getter. */
function holds(root: unknown, tokens: readonly string[]): boolean {
  const reached = new Set(tokens.length > 0 ? [root] : []);
  for (const value of reached) {
    if (typeof value === 'string' && tokens.some((token) => value.includes(token))) return true;
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) continue;
    for (const key of Reflect.ownKeys(value))
      reached.add(key).add(Reflect.getOwnPropertyDescriptor(value, key)?.value);
    if (value instanceof Map || value instanceof Set || value instanceof Headers) {
      for (const entry of value) reached.add(entry);
    }
  }
  return false;
}

/** A result that holds a token becomes its JSON without it. Any other is untouched. */
export function resultWithout<Result>(tokens: readonly string[], result: Result): Result {
  if (!holds(result, tokens)) return result;
  // As they stand in JSON, where a quote or a line break is escaped.
  const escaped = tokens.map((token) => JSON.stringify(token).slice(1, -1));
  return JSON.parse(redacted(JSON.stringify(result), escaped)) as Result;
}

/** An error that holds a token anywhere keeps only its message. */
export function errorWithout(tokens: readonly string[], error: unknown): unknown {
  if (!holds(error, tokens)) return error;
  const { message = error } = Object(error) as { message?: unknown };
  return new Error(typeof message === 'string' ? redacted(message, tokens) : 'the tool failed');
}
