import { once } from 'node:events';
import { describe, expect, it } from '@jest/globals';
import type { Transport } from '../../libs/client/src/http/transport.js';
import { apiOf } from '../support/api.js';
import { grant, read } from '../support/grants.js';
import { grpcOf, refusalOf } from '../support/grpc.js';
import { TRANSPORTS, untilFailure } from '../support/transports.js';
import { useTwoNodes } from '../support/two-nodes.js';

/** A node also catches up by itself now and then, which would hide a missing check from a single round. */
const ROUNDS = 5;

const nodes = useTwoNodes();

async function keyFromFirstNode(scope: string) {
  const admin = apiOf(nodes[0]!);
  const { id, key } = await admin.ok('POST /v1/keys', { name: 'a test', scopes: [scope] });
  return { key, revoke: () => admin.ok(`DELETE /v1/keys/${id}`) };
}

describe.each(TRANSPORTS)('over $name, a key from another node', ({ name, connect, refusal }) => {
  it.each<[string, string, (sayso: Transport) => Promise<unknown>]>([
    ['a check', 'check', (sayso) => sayso.check(read('u'))],
    ['a write', 'write', (sayso) => sayso.send(grant('u'))],
  ])('works for %s at once, and is refused as soon as it is revoked there', async (_, scope, use) => {
    for (let round = 0; round < ROUNDS; round++) {
      const { key, revoke } = await keyFromFirstNode(scope);
      const sayso = connect(nodes[1], key);
      await use(sayso);
      await revoke();
      await expect(use(sayso)).rejects.toMatchObject(refusal('unauthenticated'));
      sayso.close();
    }
  });

  it('sees no change on its watch from its revocation on, amid other writes', async () => {
    for (let round = 0; round < ROUNDS; round++) {
      const { key, revoke } = await keyFromFirstNode('check');
      const sayso = connect(nodes[1], key);
      const watch = sayso.watch();
      await watch.next();
      const [, { revision }] = await Promise.all([
        apiOf(nodes[1]!).send(grant(`u_${name}_${round}`)),
        revoke(),
      ]);
      await apiOf(nodes[0]!).send(grant(`u_${name}_${round}_later`));
      const { changes, failure } = await untilFailure(watch);
      expect(failure).toMatchObject({ code: 'unauthenticated' });
      expect(changes.filter((change) => Number(change.revision) >= Number(revision))).toEqual([]);
      sayso.close();
    }
  });
});

it('answers no check on an open stream once another node has revoked its key', async () => {
  for (let round = 0; round < ROUNDS; round++) {
    const { key, revoke } = await keyFromFirstNode('check');
    const grpc = grpcOf(nodes[1]!, { key });
    const stream = grpc.open('CheckStream');
    stream.write({ check: read('u') });
    await once(stream, 'data');
    await revoke();
    stream.write({ check: read('u') });
    expect(await once(stream, 'data').catch(refusalOf)).toMatchObject({ code: 'unauthenticated' });
    grpc.close();
  }
});
