/** All that the CLI shows goes through here, because ids, names and reasons are other people's text. */

/** What a terminal would obey rather than show. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** The escapes are JSON's, so a line of JSON keeps its meaning. */
const escaped = (text: string): string =>
  text.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

export function printable(line: string): string {
  return line.replace(UNPRINTABLE, escaped);
}

/** For what a person approves: no character of it may be drawn as nothing. */
export function visibleJson(value: unknown): string {
  return JSON.stringify(value).replace(/\p{Default_Ignorable_Code_Point}/gu, escaped);
}

export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

const asText = (lines: readonly string[]): string => lines.map((line) => `${printable(line)}\n`).join('');

export interface OutputFlags {
  json?: true;
}

/** A command's result, on standard output: `answer` with --json, and otherwise `lines`. */
export function report({ json }: OutputFlags, answer: unknown, lines: readonly string[]): void {
  process.stdout.write(asText(json ? [JSON.stringify(answer)] : lines));
}

/** Part of a long result. It waits for the reader, so that a slow one does not fill the memory. */
export function print(lines: readonly string[]): Promise<unknown> {
  return new Promise((resolve) => process.stdout.write(asText(lines), resolve));
}

/** Anything that is not the result, on standard error. */
export function note(...lines: string[]): void {
  process.stderr.write(asText(lines));
}

export function table(rows: readonly (readonly string[])[]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
