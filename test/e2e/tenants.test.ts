import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Sayso } from '#client';
import { createService } from '../../libs/embedded/dist/service.js';
import { apiOf, POLICY } from '../support/api.js';
import { testGrantLists } from '../support/grant-lists-suite.js';
import { grpcOf } from '../support/grpc.js';
import { startNode } from '../support/node.js';

let node;
beforeAll(async () => {
  node = await startNode();
  await apiOf(node).applyPolicy();
});
afterAll(() => node.stop());

describe('on SQLite', () => {
  testGrantLists(() => new Sayso({ url: node.url, key: node.adminKey }));

  it('lists grants and roles over gRPC', async () => {
    const grpc = grpcOf(node);
    const grants = await grpc.call('ListGrants', { under: 'a', role: 'admin' });
    const roles = await grpc.call('ListRoles', { under: 'b' });
    grpc.close();
    expect(grants.items).toMatchObject([{ resource: 'a', role: 'admin', principal: 'ann' }]);
    expect(roles.items).toMatchObject([{ role: 'clerk', definedBy: 'customer', gives: ['documents:read'] }]);
  });
});

describe('in memory', () => {
  const service = createService(Date.now);
  const fetch = (url: string, init: RequestInit) => service(new Request(url, init));
  beforeAll(() => fetch('http://kit/v1/policy', { method: 'PUT', body: JSON.stringify(POLICY) }));
  testGrantLists(() => new Sayso({ key: 'any', fetch }));
});
