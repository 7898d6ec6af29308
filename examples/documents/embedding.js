import { createHash } from 'node:crypto';

/**
 * Stands in for an embedding model. It adds up a hash of each word, as 64 numbers, so texts that share words
 * lie close together. It knows nothing of meaning.
 */
export function embed(text) {
  const sum = new Array(64).fill(0);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [text]) {
    const hash = createHash('sha512').update(word).digest();
    for (const place of sum.keys()) sum[place] += hash.readInt8(place);
  }
  return sum;
}
