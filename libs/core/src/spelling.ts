import { distance } from 'fastest-levenshtein';

/** What tells two spellings of one name apart: letter case, white space around it, and a spreadsheet's ".0". */
function plain(word: string): string {
  return word
    .normalize('NFKC')
    .trim()
    .replace(/(?<=\d)\.0+$/, '')
    .toLowerCase();
}

/** The candidate that `word` most likely misspells. A short word is allowed fewer slips than a long one. */
export function nearMatch(word: string, candidates: Iterable<string>): string | undefined {
  const wanted = plain(word);
  let least = Math.min(2, Math.floor(wanted.length / 3)) + 1;
  let nearest: string | undefined;
  for (const candidate of candidates) {
    const slips = candidate === word ? Infinity : distance(wanted, plain(candidate));
    if (slips < least) [least, nearest] = [slips, candidate];
  }
  return nearest;
}

/** Where, in sorted order, what `word` misspells is likely to be found. */
export function spellingsOf(word: string): string[] {
  const lower = plain(word);
  const capitalised = lower.charAt(0).toUpperCase() + lower.slice(1);
  return [...new Set([word, lower, capitalised, lower.toUpperCase()])];
}
