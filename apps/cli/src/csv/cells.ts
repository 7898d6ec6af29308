/** How text survives a spreadsheet. An apostrophe marks it as text, as it does when typed into one. */

/** What a spreadsheet leaves of an id that it took for a long number, or for a formula. */
const MANGLED = String.raw`\d(?:[.,]\d+)?E\+\d+$|#(?:N/A|(?:NAME|REF|VALUE|NUM|NULL|DIV/0)[!?])$|#{3,}$`;
const RISKY = String.raw`[\s"]*[=+\-@＝＋－＠]|${MANGLED}`;

// Where Excel's separator is the semicolon, a cell starts after one too, whatever quotes are around it.
const NEEDS_MARK = new RegExp(`(?<=^|;)(?='*(?:${RISKY}))`, 'g');
const MARK = new RegExp(`(?<=^|;)'(?='*(?:${RISKY}))`, 'g');
const IS_MANGLED = new RegExp(`^(?:${MANGLED}|=")`);

export const asCell = (text: string): string => text.replace(NEEDS_MARK, "'");

export function textIn(cell: string): string {
  if (!IS_MANGLED.test(cell)) return cell.replace(MARK, '');
  throw new Error(
    `${JSON.stringify(cell)} is what a spreadsheet made of a value; format the column as text and enter it again`,
  );
}
