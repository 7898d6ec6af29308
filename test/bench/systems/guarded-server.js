// A resource service with the same route twice: once behind the guard, and once open.
import { Sayso } from '@sayso/client';
import { forExpress, Guard } from '@sayso/client/guard';
import express from 'express';

const { url, key, issuer, audience } = JSON.parse(process.argv[2]);
const guard = new Guard({ sayso: new Sayso({ url, key }), issuer, audience });
const mayRead = forExpress(guard, ({ body }) => ({ verb: 'documents:read', resource: body.resource }));
const handler = ({ body }, response) => response.json({ read: body.resource });

const app = express().use(express.json()).post('/open', handler).post('/guarded', mayRead, handler);
const server = app.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
