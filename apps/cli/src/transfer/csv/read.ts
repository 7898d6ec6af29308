import { EVENT_TYPES, isJsonObject, type JsonObject, messageOf, quote } from '#api';
import type { Line } from '../line.js';
import { textIn } from './cells.js';
import { ENVELOPE, fieldOf, FLAGS, PARTS, plainName, STRUCTURED, TIMES } from './columns.js';
import { dateReader } from './dates.js';
import type { CsvFlags } from './flags.js';
import { type Row, rowsOf } from './rows.js';

const IGNORED = Symbol('ignored');

/** A column's field. One without a header must stay empty. */
type Column = string | typeof IGNORED | undefined;

/** A column of such a name is not about the field of that name in `data`. */
const SHARED = [...ENVELOPE, 'type'];

const familyOf = (type: string): string => type.slice(0, type.indexOf('.') + 1).toLowerCase();
const EVENT_FAMILIES = new Set([...EVENT_TYPES, 'policy.applied'].map(familyOf));

class SheetLine implements Line {
  constructor(
    readonly number: number,
    readonly event: JsonObject,
    readonly headers: Line['headers'],
  ) {}

  get text(): string {
    return JSON.stringify(this.event);
  }
}

/** The event on each row of a sheet. */
export async function* csvLinesOf(chunks: AsyncIterable<Buffer>, flags: CsvFlags): AsyncGenerator<Line> {
  const readDate = dateReader(flags);
  const rows = rowsOf(chunks);
  const header = (await rows.next()).value as Row;
  const columns = columnsIn(header, flags.ignoreColumn ?? []);
  const headers = new Map(
    columns.flatMap((field, index) =>
      typeof field === 'string' ? [[field, header.cells[index] ?? '']] : [],
    ),
  );
  if (headers.has('resourceType')) headers.set('type', headers.get('resourceType') ?? '');

  let isExport = false;
  for await (const { number, cells } of rows) {
    if (repeatsHeader({ number, cells }, columns)) continue;
    const values: JsonObject = {};
    for (const [index, cell] of cells.entries()) {
      const field = columns[index];
      if (field === IGNORED) continue;
      try {
        const text = textIn(cell, isExport);
        if (text === undefined) continue;
        if (field === undefined)
          throw new Error('has a value but no header; is a separator in a cell unquoted?');
        values[field] = valueOf(field, text, readDate);
      } catch (cause) {
        const column = header.cells[index] || index + 1;
        throw new Error(`row ${number}, column ${column}: ${messageOf(cause)}`, { cause });
      }
    }
    if (Object.keys(values).length === 0 && !columns.includes(IGNORED)) continue;
    const stated = joined(values);
    const twice = Object.keys(stated.data ?? {}).find((field) => field in stated && !SHARED.includes(field));
    if (twice) throw new Error(`row ${number}: has ${twice} both in a column and in data`);
    const event = eventOf(stated, headers.has('event'));
    isExport ||= event?.type === 'policy.applied';
    if (!event) throw new Error(`row ${number}: is no grant, membership or resource, and names no event`);
    yield new SheetLine(number, event, headers);
  }
}

/** A column that is passed over unasked might be a misspelt expiry, and the grant would last for ever. */
function columnsIn({ number, cells }: Row, ignored: readonly string[]): Column[] {
  const seen = new Set<string>();
  return cells.map((name) => {
    if (ignored.some((each) => plainName(each) === plainName(name))) return IGNORED;
    if (name === '') return undefined;
    const field = fieldOf(name);
    if (field && !seen.has(field)) {
      seen.add(field);
      return field;
    }
    const fault = field
      ? `is a second column for ${field}`
      : 'is not known; rename it, or pass --ignore-column';
    throw new Error(`row ${number}, column ${quote(name)}: ${fault}`);
  });
}

/** Sheets that were joined, or printed page by page, have it again. Under another, the rows would be misread. */
function repeatsHeader({ number, cells }: Row, columns: readonly Column[]): boolean {
  const names = cells.filter((cell, index) => cell.trim() !== '' && columns[index] !== IGNORED);
  if (names.length < 2 || !names.every(fieldOf)) return false;
  if (cells.every((cell, index) => columns[index] === IGNORED || columns[index] === fieldOf(cell)))
    return true;
  throw new Error(`row ${number}: is the header of a second table; give each table a file of its own`);
}

function valueOf(field: string, text: string, readDate: (text: string) => string): unknown {
  if (TIMES.includes(field)) return readDate(text.trim());
  if (FLAGS.includes(field)) {
    if (/^(true|yes|1|false|no|0)$/i.test(text)) return /^[ty1]/i.test(text);
    throw new Error(`${quote(text)} is neither true nor false`);
  }
  if (!STRUCTURED.includes(field)) return text;
  const value: unknown = JSON.parse(text);
  const isList = field === 'limits';
  if (isList ? Array.isArray(value) : isJsonObject(value)) return value;
  throw new Error(`must be a JSON ${isList ? 'array' : 'object'}`);
}

function joined(values: JsonObject): JsonObject {
  if (!Object.keys(values).some((column) => PARTS.has(column))) return values;
  const fields = Object.fromEntries(Object.entries(values).filter(([column]) => !PARTS.has(column)));
  for (const [column, [field, part]] of PARTS) {
    if (column in values) fields[field] = { ...(fields[field] as JsonObject), [part]: values[column] };
  }
  return fields;
}

function eventOf(values: JsonObject, hasEventColumn: boolean): JsonObject | undefined {
  const { event, type, resourceType, data: more, time, source, id, originid, by, reason, ...fields } = values;
  // In JSON, `type` is both the event's and a resource's. A misspelt event must not pass for the latter.
  const typesEvent = !hasEventColumn && typeof type === 'string' && EVENT_FAMILIES.has(familyOf(type));
  const kind = resourceType ?? (typesEvent ? undefined : type);
  const data = more === undefined ? fields : { ...(more as JsonObject), ...fields };
  if (kind !== undefined) data.type = kind;
  const stated = (typesEvent ? type : event) as string | undefined;
  // A blank among rows that name their events may be a revocation that was not filled down.
  const eventType = stated?.toLowerCase() ?? (hasEventColumn ? undefined : impliedBy(data));
  return eventType === undefined
    ? undefined
    : { type: eventType, data, time, source, id, originid, by, reason };
}

function impliedBy({
  principal,
  group,
  subgroup,
  holders,
  role,
  resource,
  link,
}: JsonObject): string | undefined {
  if (role ?? holders ?? (resource && (principal ?? group))) return 'role.granted';
  if (link) return 'link.added';
  if (resource) return 'resource.upserted';
  return (group ?? subgroup) ? 'member.added' : undefined;
}
