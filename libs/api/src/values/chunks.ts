const CHUNK = 250;

export function* chunksOf<Item>(items: Iterable<Item>, size = CHUNK): Generator<Item[]> {
  let chunk: Item[] = [];
  for (const item of items) {
    if (chunk.push(item) < size) continue;
    yield chunk;
    chunk = [];
  }
  if (chunk.length > 0) yield chunk;
}
