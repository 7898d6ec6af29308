// Draws docs/internals/benchmarks.svg from the last results of the `compare` section.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { median } from './numbers.js';
import { whole } from './report.js';
import { loadResult, resultsFolder } from './results.js';

const TITLES = {
  wide: 'Checks a second: 10,000 distinct questions',
  hot: 'Checks a second: 300 hot questions',
  writes: 'Checks a second: 10,000 distinct questions, with 100 writes a second',
};
// Mid tones on no background, which can be read on a light page and on a dark one.
const [INK, OURS, FRESH, OTHER] = ['#767f8b', '#2f81f7', '#2da44e', '#8c959f'];
const FILLS = { sayso: OURS, 'fresh peer': FRESH };
const LEGEND = [
  [OURS, 'Sayso, always fresh'],
  [FRESH, 'A peer, always fresh'],
  [OTHER, 'May be stale, or decides nothing'],
];
const [WIDTH, BARS_AT, LONGEST_BAR, ROW, BAR] = [760, 230, 460, 24, 16];

const { values: options } = parseArgs({ options: { quick: { type: 'boolean' } } });
const { raw } = await loadResult(options, 'compare');
const rateOf = ({ rounds }) => median(rounds.map(({ rate }) => rate));
const fastest = Math.max(...Object.values(raw).flat().map(rateOf));

const shapes = [];
let y = 0;
const text = (x, words, more = '') => shapes.push(`<text x="${x}" y="${y + 13}"${more}>${words}</text>`);
const bar = (x, width, fill) =>
  shapes.push(`<rect x="${x}" y="${y}" width="${width}" height="${BAR}" fill="${fill}"/>`);

for (const [workload, systems] of Object.entries(raw)) {
  text(0, TITLES[workload], ' font-weight="bold"');
  y += ROW;
  for (const system of systems.toSorted((a, b) => rateOf(b) - rateOf(a))) {
    const width = Math.ceil((LONGEST_BAR * rateOf(system)) / fastest);
    text(BARS_AT - 8, system.name.replaceAll('`', ''), ' text-anchor="end"');
    bar(BARS_AT, width, FILLS[system.kind] ?? OTHER);
    text(BARS_AT + width + 6, whole(rateOf(system)));
    y += ROW;
  }
  y += ROW / 2;
}
for (const [index, [fill, words]] of LEGEND.entries()) {
  bar(index * BARS_AT, BAR, fill);
  text(index * BARS_AT + BAR + 6, words);
}

const svg = [
  `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y + ROW}" viewBox="0 0 ${WIDTH} ${y + ROW}" role="img" font-family="sans-serif" font-size="14" fill="${INK}">`,
  '<title>Checks a second, by system and workload</title>',
  ...shapes,
  '</svg>\n',
];
const folder = options.quick
  ? resultsFolder(options)
  : fileURLToPath(new URL('../../docs/internals', import.meta.url));
await writeFile(join(folder, 'benchmarks.svg'), svg.join('\n'));
console.log(join(folder, 'benchmarks.svg'));
