/** Lists and searches are filtered by PostgreSQL. Sayso knows the folders, and need not know the rows. */
import { callerOf, forExpress, NO_RESOURCE } from '@sayso/client/guard';
import { whereOf } from '@sayso/client/sql';
import { Router } from 'express';
import { z } from 'zod';
import { inTransaction, placeOf } from '../database.js';
import { embed } from '../embedding.js';
import { Refusal, text } from '../input.js';

const verb = 'documents:read';
const PAGE = 25;
const TOP = 20;
const After = z.object({ title: text.default(''), id: text.default('') });

export function documentRoutes({ guard, database }) {
  const maySearch = forExpress(guard, { verb, resource: NO_RESOURCE });
  const mayRead = forExpress(guard, async ({ params }) => {
    const { resource, parent } = await placeOf(database, text.parse(params.id));
    return { verb, resource, parent };
  });

  /** The caller's condition on `documents`, whose parameters come after `offset` of the query's own. */
  async function readableBy(request, offset) {
    const query = { verb, type: 'document', under: request.params.tenant };
    const filter = await guard.listFilter(callerOf(request), query);
    return whereOf(filter, { id: 'id', parent: 'folder' }, { dialect: 'postgres', offset });
  }

  async function list(request, response) {
    const after = After.parse(request.query);
    const readable = await readableBy(request, 3);
    const { rows } = await database.query(
      `select id, title from documents
       where tenant = $1 and (title, id) > ($2, $3) and (${readable.text})
       order by title, id limit ${PAGE + 1}`,
      [request.params.tenant, after.title, after.id, ...readable.values],
    );
    response.json({ items: rows.slice(0, PAGE), next: rows.length > PAGE ? rows[PAGE - 1] : null });
  }

  async function search(request, response) {
    const wanted = JSON.stringify(embed(text.parse(request.query.q)));
    const readable = await readableBy(request, 2);
    const { rows } = await inTransaction(database, async (client) => {
      // The index would otherwise stop at 40 candidates, of which the filter may leave few.
      await client.query('set local hnsw.iterative_scan = strict_order');
      return client.query(
        `select id, title from documents
         where tenant = $1 and (${readable.text})
         order by embedding <=> $2 limit ${TOP}`,
        [request.params.tenant, wanted, ...readable.values],
      );
    });
    response.json({ items: rows });
  }

  async function read({ params }, response) {
    const id = text.parse(params.id);
    const { rows } = await database.query('select id, title, body from documents where id = $1', [id]);
    if (rows.length === 0) throw new Refusal(404, 'That is not a document.');
    response.json(rows[0]);
  }

  return Router()
    .get('/tenants/:tenant/documents', maySearch, list)
    .get('/tenants/:tenant/search', maySearch, search)
    .get('/documents/:id', mayRead, read);
}
