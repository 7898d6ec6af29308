import { readFile } from 'node:fs/promises';
import { inTransaction } from './database.js';
import { embed } from './embedding.js';
import { DOCUMENTS, EVENTS, FOLDERS } from './world.js';

/** Creates and fills the tables, and resolves once Sayso agrees with them. */
export async function seed(database, outbox) {
  const written = await inTransaction(database, async (client) => {
    const fill = (table, rows) =>
      client.query(`insert into ${table} select * from json_populate_recordset(null::${table}, $1)`, [
        JSON.stringify(rows),
      ]);
    await client.query(await readFile(new URL('schema.sql', import.meta.url), 'utf8'));
    await fill(
      'folders',
      FOLDERS.map((folder) => ({ ...folder, parent: folder.tenant })),
    );
    await fill(
      'documents',
      DOCUMENTS.map((document) => ({ ...document, embedding: embed(document.body) })),
    );
    await client.query('analyze folders, documents');
    return outbox.write(client, EVENTS);
  });
  await outbox.untilInForce(written, { timeoutMs: 60_000 });
}
