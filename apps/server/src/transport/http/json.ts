/** `JSON.parse` holds up every check for as long as it takes. So a large body is cut at its commas, and parsed a piece at a time. */
import { decodeJson, type JsonObject, LIMITS, SaysoError } from '#api';
import { giveWay } from '#engine';

const AT_ONCE_BYTES = 16 * 1024;
const PIECE_BYTES = LIMITS.smallBodyBytes;

/** What no valid request needs, and what would take far more memory or time than its bytes. */
const MOST = { containers: 500_000, items: 2 * LIMITS.scimMembers, keys: 20_000, levelsOfPieces: 8 };

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT, U] =
  Buffer.from('"\\,:[]{}u');
const BLANKS = new Set(Buffer.from(' \t\n\r'));
const BYTE_ORDER_MARK = Buffer.from('\ufeff');

/** An array's item or an object's entry, without the commas around it. */
interface Member {
  readonly start: number;
  readonly end: number;
  readonly colon: number;
}

/** Gives what `decodeJson` would. `party` is whom it is for. */
export function parseBody(bytes: Buffer, party: string): unknown {
  if (bytes.length <= AT_ONCE_BYTES) return decodeJson(bytes, 'the body');
  return parse(bytes.subarray(bytes.subarray(0, 3).equals(BYTE_ORDER_MARK) ? 3 : 0), party, 0);
}

async function parse(padded: Buffer, party: string, level: number): Promise<unknown> {
  await giveWay(party);
  if (padded.length <= PIECE_BYTES)
    return decodeJson(padded, level === 0 ? 'the body' : 'a part of the body');
  const bytes = await trimmed(padded, party);
  if (bytes[0] === QUOTE) return parseString(bytes, party);
  const isArray = bytes[0] === OPEN_ARRAY;
  if (!isArray && bytes[0] !== OPEN_OBJECT) return decodeJson(bytes, 'a part of the body');
  if (level === MOST.levelsOfPieces)
    throw tooLarge(`has over ${PIECE_BYTES} bytes in a value that lies ${level} levels deep`);

  const members = await membersOf(bytes, isArray ? MOST.items : MOST.keys, party);
  const [entries, brackets] = [[] as unknown[][], [bytes.subarray(0, 1), bytes.subarray(-1)] as const];
  const parseBetween = (inner: Buffer[]): unknown[] => {
    const piece = decodeJson(Buffer.concat([brackets[0], ...inner, brackets[1]]), 'a part of the body');
    const found = isArray ? (piece as unknown[]) : Object.entries(piece as JsonObject);
    if (found.length === 0 && members.length > 1) throw invalid('a comma has no value beside it');
    return found;
  };
  for (let first = 0, last = 0; first < members.length; first = ++last) {
    const { start, end, colon } = members[first] as Member;
    while ((members[last + 1]?.end ?? Infinity) - start <= PIECE_BYTES) last++;
    await giveWay(party);
    const valueStart = isArray ? start : colon + 1;
    if (
      end - start <= PIECE_BYTES ||
      valueStart < start ||
      (members.length === 1 && (await trimmed(bytes.subarray(start, end), party)).length === 0)
    ) {
      entries.push(parseBetween([bytes.subarray(start, members[last]?.end)]));
      continue;
    }
    const [entry] = parseBetween([bytes.subarray(start, valueStart), Buffer.from('0')]);
    const value = await parse(bytes.subarray(valueStart, end), party, level + 1);
    entries.push([isArray ? value : [(entry as [string])[0], value]]);
  }
  return isArray ? entries.flat() : Object.fromEntries(entries.flat() as [string, unknown][]);
}

async function parseString(bytes: Buffer, party: string): Promise<string> {
  const [quote, inner] = [bytes.subarray(0, 1), bytes.subarray(1, -1)];
  if (bytes.length < 2 || bytes.at(-1) !== QUOTE) throw invalid('a string does not end with its value');
  let text = '';
  for (let start = 0, end: number; start < inner.length; start = end) {
    await giveWay(party);
    end = cutAfter(inner, start);
    text += decodeJson(
      Buffer.concat([quote, inner.subarray(start, end), quote]),
      'a part of the body',
    ) as string;
  }
  return text;
}

/** Where a string's next piece ends: inside neither an escape nor a character. */
function cutAfter(inner: Buffer, start: number): number {
  const until = Math.min(start + PIECE_BYTES, inner.length);
  let at = start;
  while (at < until) at += inner[at] !== BACKSLASH ? 1 : inner[at + 1] === U ? 6 : 2;
  // UTF-8 continues a character for at most three bytes.
  for (const most = at + 3; at < most && ((inner[at] ?? 0) & 0xc0) === 0x80;) at++;
  return at;
}

async function membersOf(bytes: Buffer, most: number, party: string): Promise<Member[]> {
  const members: Member[] = [];
  const scan = { at: 1, start: 1, colon: -1, depth: 1, containers: 1, isInString: false };
  const goOn = (until: number): void => {
    let { at, depth, isInString } = scan;
    for (; at < until && depth > 0; at++) {
      const byte = bytes[at];
      if (isInString) {
        if (byte === BACKSLASH) at++;
        else if (byte === QUOTE) isInString = false;
      } else if (byte === QUOTE) isInString = true;
      else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
        depth++;
        scan.containers++;
      } else if (byte === COLON && depth === 1 && scan.colon < scan.start) scan.colon = at;
      else if (
        byte === COMMA ? depth === 1 : (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) && --depth === 0
      ) {
        members.push({ start: scan.start, end: at, colon: scan.colon < scan.start ? -1 : scan.colon });
        scan.start = at + 1;
      }
    }
    Object.assign(scan, { at, depth, isInString });
  };
  while (scan.at < bytes.length && scan.depth > 0) {
    goOn(Math.min(scan.at + PIECE_BYTES, bytes.length));
    if (scan.containers > MOST.containers) throw tooLarge(`holds over ${MOST.containers} objects and arrays`);
    if (members.length > most) throw tooLarge(`has an object or array of over ${most} members`);
    await giveWay(party);
  }
  if (scan.depth > 0) throw invalid('it ends too early');
  if (scan.at < bytes.length) throw invalid('something follows the end of a value');
  return members;
}

async function trimmed(bytes: Buffer, party: string): Promise<Buffer> {
  let [start, end] = [0, bytes.length];
  for (let blanks = 1; start < end; blanks++) {
    if (BLANKS.has(bytes[start] as number)) start++;
    else if (BLANKS.has(bytes[end - 1] as number)) end--;
    else break;
    if (blanks % AT_ONCE_BYTES === 0) await giveWay(party);
  }
  return bytes.subarray(start, end);
}

const tooLarge = (problem: string): SaysoError => new SaysoError('too_large', `the body ${problem}`);

const invalid = (fault: string): SaysoError =>
  new SaysoError('invalid_request', `the body is not valid JSON: ${fault}`);
