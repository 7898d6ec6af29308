// The manual's tables that come from the code. Each stands between `<!-- generated: NAME -->` and `<!-- end -->`.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { EVENT_DATA, HTTP_STATUSES, isRevocation, REASONS } from '#api';
import { SETTINGS, variableOf } from '#settings/table';
import { createProgram } from '../../apps/cli/dist/program.js';

export const PAGES = readdirSync('docs', { recursive: true })
  .filter((name) => name.endsWith('.md'))
  .map((name) => join('docs', name));

const GENERATED = /(?<=<!-- generated: (\w+) -->\n\n)([^\n]*\n[^\n]*\n)(.*?)(?=\n<!-- end -->)/gs;

export const GENERATED_PAGES = PAGES.filter((page) => readFileSync(page, 'utf8').match(GENERATED));

const code = (text) => (text === undefined ? '' : `\`${text}\``);
const fieldsOf = ({ shape }) =>
  Object.entries(shape).map(([name, field]) => code(field.safeParse(undefined).success ? `${name}?` : name));
const leavesOf = (command, path = []) =>
  command.commands.length > 0
    ? command.commands.flatMap((child) => leavesOf(child, [...path, child.name()]))
    : [[[...path, command.usage().replace('[options]', '').trim()].join(' ').trim(), command]];

/** The rows of each table. `meaningOf` gives a last cell that is written in the page, since the code has none. */
const TABLES = {
  settings: () =>
    Object.entries(SETTINGS).map(([name, setting]) => [
      code(variableOf(name)),
      code(setting.default),
      setting.hint.includes('|') ? `${setting.about} (${code(setting.hint)})` : setting.about,
    ]),
  events: (meaningOf) =>
    Object.entries(EVENT_DATA).map(([type, data]) => [
      code(type) + (isRevocation(type) ? ' ✂' : ''),
      fieldsOf(data).join(', '),
      meaningOf(type),
    ]),
  reasons: (meaningOf) => REASONS.map((reason) => [code(reason), meaningOf(reason)]),
  errors: (meaningOf) =>
    Object.entries(HTTP_STATUSES).map(([name, status]) => [code(name), `${status}`, meaningOf(name)]),
  routes: () =>
    Object.entries(JSON.parse(readFileSync('docs/openapi.json', 'utf8')).paths)
      .filter(([path]) => !/^\/(scim|access|okta|ssf|\.well-known)\//.test(path))
      .flatMap(([path, methods]) =>
        Object.entries(methods).map(([method, { security, summary }]) => [
          code(`${method.toUpperCase()} ${path}`),
          code(security[0]?.apiKey[0]),
          summary,
        ]),
      ),
  commands: () => leavesOf(createProgram()).map(([usage, command]) => [code(usage), command.description()]),
};

/** The page as it should be, with its generated tables current. */
export async function regenerate(page) {
  const text = readFileSync(page, 'utf8').replaceAll(GENERATED, (_table, name, header, rows) => {
    const meaningOf = (key) => {
      const row = rows.split('\n').find((line) => line.startsWith(`| ${code(key)}`));
      if (!row) throw new Error(`${page}: add a row that says what ${key} means`);
      return row.split('|').at(-2).trim();
    };
    const line = (cells) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |\n`;
    return header + TABLES[name](meaningOf).map(line).join('');
  });
  return format(text, { ...(await resolveConfig(page)), filepath: page });
}
