import type { ComponentChildren, VNode } from 'preact';

interface TableProps<Row> {
  rows: readonly Row[];
  /** By heading. On a narrow screen a row becomes a card, and each cell shows its own. */
  columns: Readonly<Record<string, (row: Row) => ComponentChildren>>;
  /** For rows with buttons, so that an open dialog stays with its row when the list changes. */
  keyOf?: (row: Row) => string;
}

export function Table<Row>({ rows, columns, keyOf }: TableProps<Row>): VNode {
  return (
    <table>
      <thead>
        <tr>
          {Object.keys(columns).map((heading) => (
            <th scope="col">{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf?.(row)}>
            {Object.entries(columns).map(([heading, cell]) => (
              <td data-heading={heading}>
                <div>{cell(row)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
