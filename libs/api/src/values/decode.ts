import { messageOf, SaysoError } from './errors.js';

// Replacing bad bytes would turn different ids into the same one.
const utf8 = new TextDecoder('utf-8', { fatal: true });

export function decodeText(bytes: Uint8Array, what: string): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new SaysoError('invalid_request', `${what} is not valid UTF-8`);
  }
}

export function decodeJson(bytes: Uint8Array, what: string): unknown {
  const text = decodeText(bytes, what);
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser quotes the text around the fault, which may be a secret.
    const fault = messageOf(error).replace(/, (\.\.\.)?".*$/s, '');
    throw new SaysoError('invalid_request', `${what} is not valid JSON: ${fault}`);
  }
}
