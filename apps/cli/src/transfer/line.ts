import type { JsonObject } from '#client/http';

/** One event of a file. */
export interface Line {
  /** Given where the events come from several files. */
  readonly file?: string;
  /** From 1, counting blank lines, as an editor or a spreadsheet does. 0 for a policy that was translated. */
  readonly number: number;
  readonly text: string;
  readonly event: JsonObject;
  /** For a row of a sheet: each field's column, as the sheet spells it. */
  readonly headers?: ReadonlyMap<string, string> | undefined;
}

export type Position = Pick<Line, 'file' | 'number' | 'headers'>;

export function span(lines: readonly Position[]): string {
  const [first, last] = [lines.at(0), lines.at(-1)];
  if (first?.number === 0) return 'the policy';
  if (first && last && first.file !== last.file) return `${span([first])} to ${span([last])}`;
  const unit = `${first?.file ? `${first.file}: ` : ''}${first?.headers ? 'row' : 'line'}`;
  return first?.number === last?.number
    ? `${unit} ${first?.number}`
    : `${unit}s ${first?.number} to ${last?.number}`;
}

/** A message about an event's field, as one about the file. */
export function blame(line: Position, message: string): string {
  const { headers } = line;
  if (!headers) return `${span([line])}: ${message}`;
  const [start = '', field, stray] = /^(?:data\.(\w+): |data: unknown keys? "(\w+)".*)/.exec(message) ?? [];
  const name = field ?? stray;
  if (name === undefined) return `${span([line])}: ${message.replace(/^(data|type): /, '')}`;
  const fault = stray ? 'does not go with the rest of the row' : message.slice(start.length);
  return `${span([line])}, column ${headers.get(name) ?? name}: ${fault.replaceAll('; data.', '; ')}`;
}
