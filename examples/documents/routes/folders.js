/** A folder is a row of ours and a resource in Sayso. The outbox commits both, or neither. */
import { randomUUID } from 'node:crypto';
import { callerOf, forExpress, NO_RESOURCE } from '@sayso/client/guard';
import { whereOf } from '@sayso/client/sql';
import { Router } from 'express';
import { z } from 'zod';
import { inTransaction, placeOf } from '../database.js';
import { Refusal, text } from '../input.js';

const NewFolder = z.object({ parent: text, name: text });

export function folderRoutes({ guard, database, outbox }) {
  const maySearch = forExpress(guard, { verb: 'documents:read', resource: NO_RESOURCE });
  const mayCreate = forExpress(guard, ({ body }) => ({
    verb: 'folders:create',
    resource: NewFolder.parse(body).parent,
  }));

  async function list(request, response) {
    const { tenant } = request.params;
    const filter = await guard.listFilter(callerOf(request), {
      verb: 'documents:read',
      type: 'folder',
      under: tenant,
    });
    const readable = whereOf(filter, { id: 'id', parent: 'parent' }, { dialect: 'postgres', offset: 1 });
    const { rows } = await database.query(
      `select id, name from folders where tenant = $1 and (${readable.text}) order by name, id`,
      [tenant, ...readable.values],
    );
    response.json({ items: rows });
  }

  async function create({ body }, response) {
    const { parent, name } = NewFolder.parse(body);
    const { tenant, parent: isDocument } = await placeOf(database, parent);
    if (isDocument) throw new Refusal(400, 'A document cannot hold a folder.');
    const id = `${tenant}/${randomUUID()}`;
    const written = await inTransaction(database, async (client) => {
      const { rowCount } = await client.query(
        'insert into folders (id, tenant, parent, name) values ($1, $2, $3, $4) on conflict do nothing',
        [id, tenant, parent, name],
      );
      if (rowCount === 0) throw new Refusal(409, 'There is a folder of that name already.');
      return outbox.write(client, {
        type: 'resource.upserted',
        data: { resource: id, type: 'folder', parent },
      });
    });
    // So that the person's next request can use the folder.
    await outbox.untilInForce(written);
    response.status(201).json({ id, name });
  }

  return Router().get('/tenants/:tenant/folders', maySearch, list).post('/folders', mayCreate, create);
}
