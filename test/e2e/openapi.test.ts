import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import addFormats from 'ajv-formats';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { EVENT_TYPES } from '#api';
import { apiOf, POLICY } from '../support/api.js';
import { grant, read, revoke } from '../support/grants.js';
import { startNode } from '../support/node.js';
import { OPENAPI, OPERATIONS } from '../support/openapi.js';

let node;
let api: ReturnType<typeof apiOf>;

beforeAll(async () => {
  node = await startNode();
  api = apiOf(node);
  await api.applyPolicy();
});
afterAll(() => node.stop());

/** With `removeAdditional: 'all'`, validating strips a value of all that its schema does not describe. */
function schemas(options = {}) {
  const ajv = addFormats(new Ajv2020({ strictTypes: false, formats: { base64: true }, ...options }));
  ajv.addKeyword('components').addSchema({ components: OPENAPI.components }, 'openapi');
  return ({ $ref }) => ajv.compile({ $ref: `openapi${$ref}` });
}
const validatorOf = schemas();
const stripperOf = schemas({ removeAdditional: 'all' });

const operationAt = (line: string) => OPERATIONS.find((operation) => operation.line === line);

async function expectDescribedAnswer(line: string, request?: unknown, url = line) {
  const { status, headers, body } = await api.request(url, request);
  const response = operationAt(line).responses[status] ?? OPENAPI.components.responses.Problem;
  const strip = stripperOf(response.content[String(headers.get('content-type')).split(';')[0]!].schema);
  const stripped = JSON.parse(JSON.stringify(body));
  strip(stripped);
  expect(strip.errors).toBeNull();
  // A schema cannot list the names of roles, or the data of any change.
  if (!/^GET \/v1\/policy$|\/history|\/audit\/stream/.test(line)) expect(stripped).toEqual(body);
  return { status, body };
}

describe('docs/openapi.json', () => {
  it('is what the server serves; `npm run generate` writes it again', async () => {
    expect(OPENAPI).toEqual(await api.ok('GET /openapi.json'));
  });

  it('holds valid JSON Schemas, and refers to each of them and to no other', () => {
    const references = Object.keys(OPENAPI.components.schemas).map((name) => `#/components/schemas/${name}`);
    for (const $ref of references) expect(() => validatorOf({ $ref })).not.toThrow();
    expect(new Set(JSON.stringify(OPENAPI).match(/#\/components\/schemas\/[^"]+/g))).toEqual(
      new Set(references),
    );
  });

  it('gives each operation an id of its own', () => {
    expect(new Set(OPERATIONS.map(({ operationId }) => operationId)).size).toBe(OPERATIONS.length);
  });

  it('describes every event type', () => {
    const { schemas } = OPENAPI.components;
    const types = schemas.Event.anyOf.map(
      ({ $ref }) => schemas[$ref.split('/').at(-1)].properties.type.const,
    );
    expect(types).toEqual(EVENT_TYPES);
  });

  const withData = ({ type, data }, more) => ({ type, data: { ...data, ...more } });

  it.each<[string, boolean, unknown]>([
    ['POST /v1/events', true, grant('u')],
    ['POST /v1/events', true, [{ ...grant('u'), id: '1', source: 'idp', traceparent: 'x', time: null }]],
    ['POST /v1/events', true, withData(grant('u'), { group: null, expiresAt: '2999-01-01T00:00:00+01:00' })],
    ['POST /v1/events', true, withData(revoke('u_gone'), { why: 'left' })],
    ['POST /v1/events', true, { type: 'member.added', data: { group: 'g', principal: 'u' } }],
    ['POST /v1/events', true, { type: 'access.blocked', data: { group: 'g', resource: 'vault' } }],
    ['POST /v1/events', false, withData(grant('u'), { why: 'joined' })],
    ['POST /v1/events', false, withData(grant('u'), { group: 'g' })],
    ['POST /v1/events', false, withData(grant('u'), { principal: null })],
    ['POST /v1/events', false, { type: 'member.added', data: { group: 'g' } }],
    ['POST /v1/events', false, { ...grant('u'), time: 'yesterday' }],
    ['POST /v1/check', true, { ...read('u'), parent: null, context: { a: 1 }, maxStaleMs: 5 }],
    ['POST /v1/check', false, { ...read('u'), delegation: {} }],
    ['POST /v1/check', false, { ...read('u'), context: [] }],
    ['POST /v1/check', false, read('x'.repeat(513))],
    ['POST /v1/check/batch', true, { checks: [read('u')], waitForFeed: true }],
    ['POST /v1/check/batch', false, { checks: [{}] }],
    [
      'POST /v1/check/delegation',
      true,
      { principal: 'u', verb: 'v', delegation: { actor: 'a', scopes: [''], issuedAt: 1 } },
    ],
    ['POST /v1/check/delegation', false, { ...read('u'), delegation: { actor: 'a', scopes: [] } }],
    ['POST /v1/snapshot', true, { principal: 'u' }],
    ['POST /v1/snapshot', false, { principal: '' }],
    ['POST /v1/list/resources', true, { principal: 'u', verb: 'documents:read', type: null, limit: 1 }],
    ['POST /v1/list/resources', false, { principal: 'u', verb: 'documents:read', limit: 1001 }],
    ['POST /v1/list/principals', true, { verb: 'documents:read', resource: 'ws' }],
    ['POST /v1/list/verbs', true, { principal: 'u', resource: 'ws' }],
    ['POST /v1/list/verbs', false, read('u')],
    ['POST /v1/explain', true, read('u')],
    ['POST /v1/explain', true, read('u_gone')],
    ['POST /v1/preview', true, { events: [revoke('u'), grant('v')], policy: POLICY }],
    ['POST /v1/preview', false, { events: [{}] }],
    ['PUT /v1/policy', true, { ...POLICY, budgets: [{ verbs: ['members:remove'], max: 1, per: '1m' }] }],
    ['PUT /v1/policy', false, { ...POLICY, budgets: [{}] }],
    ['POST /v1/approvals', true, { principal: 'u', actor: 'a', verb: 'members:remove', count: 1 }],
    ['POST /v1/approvals', false, { principal: 'u', actor: 'a', verb: 'members:remove', count: 0 }],
    ['POST /v1/keys', true, { name: 'hr', scopes: ['write'], eventTypes: ['role.revoked'] }],
    ['POST /v1/keys', false, { name: 'hr', scopes: [] }],
    ['PUT /v1/feed/bypass', true, { forMs: 60_000 }],
    ['PUT /v1/feed/bypass', false, { forMs: 0 }],
  ])(
    'agrees with the server on %s taking (%s) request %#, and describes the answer',
    async (line, taken, request) => {
      const { status } = await expectDescribedAnswer(line, request);
      const { schema } = operationAt(line).requestBody.content['application/json'];
      expect({ server: status < 300, document: validatorOf(schema)(request) }).toEqual({
        server: taken,
        document: taken,
      });
    },
  );

  const withoutBody = OPERATIONS.filter(
    ({ line, requestBody, responses }) =>
      !requestBody &&
      responses[200]?.content['application/json'] &&
      !['GET /openapi.json', 'GET /okta/events'].includes(line),
  );

  it.each(withoutBody)('describes the answer of $line', async ({ line }) => {
    const { status } = await expectDescribedAnswer(line, undefined, line.replace(/{\w+}/, 'unknown'));
    expect(status).toBe(line.includes('{') ? 404 : 200);
  });
});
