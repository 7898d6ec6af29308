/** How text survives a spreadsheet. An apostrophe marks it as text, as it does when typed into one. */

/** What a spreadsheet leaves of an id that it took for a long number, or for a formula. */
const MANGLED = String.raw`\d(?:[.,]\d+)?E\+\d+$|#(?:N/A|(?:NAME|REF|VALUE|NUM|NULL|DIV/0)[!?])$|#{3,}$`;
/** How databases write an empty cell. */
const NULL = String.raw`(?:NULL|null|\\N|\(null\)|<null>|\[NULL\])$`;
/** How programs write a whole number, a missing value, or one that they cannot print. Each might also be an id. */
const DEBRIS = String.raw`(?:\d+[.,]0+|\d(?:[.,]\d+)?e\+\d+|None|NONE|Null|NA|nil|Nil|NIL|NaN|nan|NaT|<NA>|N/A|n/a|undefined|-+|\[object Object\]|System\.[\w.]+\[\]|b?'.*')$`;
const RISKY = String.raw`[\s"]*[=+\-@＝＋－＠]|${MANGLED}|${NULL}|${DEBRIS}`;

// Where Excel's separator is the semicolon, a cell starts after one too, whatever quotes are around it.
const NEEDS_MARK = new RegExp(`(?<=^|;)(?='*(?:${RISKY}))`, 'g');
const MARK = new RegExp(`(?<=^|;)'(?='*(?:${RISKY}))`, 'g');
const IS_MANGLED = new RegExp(`^(?:${MANGLED}|=")`);
const IS_NULL = new RegExp(`^${NULL}`);
const IS_DEBRIS = new RegExp(`^${DEBRIS}`);

export const asCell = (text: string): string => text.replace(NEEDS_MARK, "'");

/** Undefined if the cell is empty. In an export of Sayso's own, a doubtful value is meant as it stands. */
export function textIn(cell: string, isExport: boolean): string | undefined {
  const text = cell.includes("'") ? cell.replace(MARK, '') : cell;
  const refusal = (fault: string): Error => new Error(`${JSON.stringify(cell)} ${fault}`);
  if (cell.trim() === '') return undefined;
  if (IS_MANGLED.test(cell))
    throw refusal('is what a spreadsheet made of a value; format the column as text and enter it again');
  if (isExport) return text;
  // Bad bytes are read as this character, which would turn different ids into the same one.
  if (cell.includes('\ufffd')) throw new Error('is not valid UTF-8; in Excel, save the file as "CSV UTF-8"');
  if (text === cell && IS_DEBRIS.test(cell))
    throw refusal(
      'is likely what a program made of a value; correct it or, if it is meant, put an apostrophe before it',
    );
  return IS_NULL.test(cell) ? undefined : text;
}
