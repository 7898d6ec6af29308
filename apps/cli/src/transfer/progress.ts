import { counted, note } from '../output.js';

const ERASE_LINE = '\r\x1b[K';
const TERMINAL_EVERY_MS = 100;
const LOG_EVERY_MS = 2000;
const SHOWN_WARNINGS = 20;

/** Progress on standard error: one line that is rewritten on a terminal, and a line now and then elsewhere. */
export class Progress {
  readonly #isTerminal = process.stderr.isTTY;
  #shownAt = performance.now();
  #warnings = 0;

  show(line: string): void {
    if (performance.now() - this.#shownAt < (this.#isTerminal ? TERMINAL_EVERY_MS : LOG_EVERY_MS)) return;
    this.#shownAt = performance.now();
    process.stderr.write(this.#isTerminal ? ERASE_LINE + line : `${line}\n`);
  }

  /** The first few stay on the screen, and the rest are counted. */
  warn(warning: string): void {
    if (++this.#warnings > SHOWN_WARNINGS) return;
    this.#clear();
    note(`warning: ${warning}`);
  }

  finish(): void {
    this.#clear();
    if (this.#warnings > SHOWN_WARNINGS)
      note(`and ${counted(this.#warnings - SHOWN_WARNINGS, 'more warning')}`);
  }

  #clear(): void {
    if (this.#isTerminal) process.stderr.write(ERASE_LINE);
  }
}
