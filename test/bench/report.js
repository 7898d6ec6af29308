import { median } from './numbers.js';

/**
 * @typedef {object} Report What a section gives back.
 * @property {string} title
 * @property {string[][]} table Its first row is the heading.
 * @property {string[]} [notes]
 * @property {Target[]} targets
 * @property {unknown} raw
 */

/**
 * @typedef {object} Target
 * @property {string} name
 * @property {string} aim
 * @property {string} figure
 * @property {'met' | 'missed' | 'not measured'} verdict
 */

const digits = (value) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

export const whole = (value) => Math.round(value).toLocaleString('en');
export const perSecond = (value) => `${whole(value)}/s`;
export const ms = (value) => `${digits(value)} ms`;
export const seconds = (value) => `${digits(value)} s`;
export const megabytes = (value) => `${whole(value)} MB`;
export const percent = (share) => `${digits(100 * share)}%`;
export const factor = (ratio) => `${digits(ratio)}×`;

/** The median of some rounds, and their range. */
export function spread(values, format = whole) {
  if (values.length === 1) return format(values[0]);
  return `${format(median(values))} (${format(Math.min(...values))} to ${format(Math.max(...values))})`;
}

/** `measured` is one figure, one for each round, or undefined if a system that it needs did not run. */
const bound = (word, holds) => (name, measured, limit, format) => {
  const aim = `${word} ${format(limit)}`;
  if (measured === undefined) return { name, aim, figure: '', verdict: 'not measured' };
  const values = [measured].flat();
  return {
    name,
    aim,
    figure: spread(values, format),
    verdict: holds(median(values), limit) ? 'met' : 'missed',
  };
};

export const atLeast = bound('at least', (value, limit) => value >= limit);
export const atMost = bound('at most', (value, limit) => value <= limit);
export const under = bound('under', (value, limit) => value < limit);

export function markdownOf({ title, table: [heading, ...rows], notes = [] }) {
  const lines = [heading, heading.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  return [`## ${title}`, lines.join('\n'), ...notes].join('\n\n') + '\n';
}

/** On standard error, so that standard output is only Markdown. */
export function progress(text) {
  console.error(`[${whole(process.uptime())} s] ${text}`);
}
