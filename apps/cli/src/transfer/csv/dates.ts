import { DateTime } from 'luxon';
import { parseInstant, quote } from '#api';
import type { CsvFlags } from './flags.js';

const NUMERIC = /^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)$/;
const SPELLED_OUT = ['yyyy M d', 'd MMM yyyy', 'd MMMM yyyy', 'MMM d yyyy', 'MMMM d yyyy'];
const DAY_AND_CLOCK = /^(.*?)(?:[\sT,]+(\d{1,2}:\d\d.*))?$/s;
const CLOCKS = ['H:mm', 'H:mm:ss', 'H:mm:ss.u', 'h:mm a', 'h:mm:ss a'];

/** A sheet repeats few dates, and reading one is slow. */
const REMEMBERED = 10_000;

/** Reads dates as people and spreadsheets write them, into RFC 3339. It never guesses. */
export function dateReader({ dateOrder, timeZone = 'UTC' }: CsvFlags): (text: string) => string {
  if (!DateTime.now().setZone(timeZone).isValid) {
    throw new Error(`--time-zone: ${quote(timeZone)} is not a zone, such as Europe/Berlin`);
  }
  const known = new Map<string, string>();
  return (text) => {
    if (parseInstant(text)) return text;
    if (known.size === REMEMBERED) known.clear();
    const time = known.get(text) ?? read(text, dateOrder, timeZone);
    known.set(text, time);
    return time;
  };
}

function read(text: string, order: CsvFlags['dateOrder'], zone: string): string {
  const [, day = '', clock = '0:00'] = DAY_AND_CLOCK.exec(text.replace(/\s+/g, ' ')) ?? [];
  const [, time = '', offset] = /^(.*?) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?$/.exec(clock) ?? [];
  const date = dayIn(day, order);
  const inZone =
    offset === undefined ? zone : `UTC${offset.replace(/^[A-Z]+$/, '').replace(/(\d\d)(\d\d)$/, '$1:$2')}`;
  const formats = CLOCKS.map((format) => `yyyy-MM-dd ${format}`);
  const result = date && firstValid(`${date} ${time}`, formats, inZone)?.toUTC().toISO();
  if (result) return result;
  throw new Error(`${quote(text)} is not a date; write it as 2027-01-31 or 2027-01-31T09:00:00Z`);
}

function dayIn(text: string, order: CsvFlags['dateOrder']): string | null | undefined {
  const [, first, second, year] = NUMERIC.exec(text) ?? [];
  if (year === undefined) {
    const words = text.replace(/[-/., ]+/g, ' ').replace(/^(\d\d? [a-z]{3}) (\d\d)$/i, '$1 20$2');
    return firstValid(words, SPELLED_OUT)?.toISODate();
  }
  const orders = { dmy: `${first} ${second}`, mdy: `${second} ${first}` };
  const readings = new Set(
    (order ? [orders[order]] : Object.values(orders)).flatMap(
      (dayAndMonth) =>
        firstValid(`${dayAndMonth} ${year.padStart(4, '20')}`, ['d M yyyy'])?.toISODate() ?? [],
    ),
  );
  // In a date of three short numbers, the first may be the year.
  if (readings.size <= 1 && (order || year.length === 4)) return [...readings][0];
  throw new Error(`${quote(text)} is ambiguous; pass --date-order dmy or mdy, or write it as 2027-01-31`);
}

function firstValid(text: string, formats: readonly string[], zone = 'UTC'): DateTime | undefined {
  for (const format of formats) {
    const time = DateTime.fromFormat(text, format, { zone, locale: 'en-US' });
    if (time.isValid) return time;
  }
  return undefined;
}
