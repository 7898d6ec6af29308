/** What the service says about itself. */
import { type JsonObject, LIMITS } from '#api';
import { type Attribute, CORE_SCHEMAS, GROUP, USER } from './resource-types.js';

const TYPES = [USER, GROUP];
const SCHEMAS = new Set(TYPES.flatMap(({ schema, extensions }) => [schema, ...extensions]));

function envelope(resourceType: string, location: string): JsonObject {
  return { schemas: [`${CORE_SCHEMAS}:${resourceType}`], meta: { resourceType, location } };
}

export function describeService(base: string): JsonObject {
  return {
    ...envelope('ServiceProviderConfig', `${base}/ServiceProviderConfig`),
    patch: { supported: true },
    filter: { supported: true, maxResults: LIMITS.scimPage },
    bulk: { supported: false, maxOperations: 0, maxPayloadSize: 0 },
    changePassword: { supported: false },
    sort: { supported: false },
    etag: { supported: false },
    authenticationSchemes: [
      { type: 'oauthbearertoken', name: 'API key', description: 'A Sayso key with the scope "write"' },
    ],
  };
}

export function describeResourceTypes(base: string): JsonObject[] {
  return TYPES.map(({ kind, schema, extensions }) => ({
    ...envelope('ResourceType', `${base}/ResourceTypes/${kind}`),
    id: kind,
    name: kind,
    endpoint: `/${kind}s`,
    schema: schema.id,
    schemaExtensions: extensions.map(({ id }) => ({ schema: id, required: false })),
  }));
}

export function describeSchemas(base: string): JsonObject[] {
  return Array.from(SCHEMAS, ({ id, name, attributes }) => ({
    ...envelope('Schema', `${base}/Schemas/${id}`),
    id,
    name,
    attributes: attributes.map(describeAttribute),
  }));
}

function describeAttribute(attribute: Attribute): JsonObject {
  return {
    multiValued: false,
    required: false,
    caseExact: false,
    mutability: 'readWrite',
    returned: 'default',
    uniqueness: 'none',
    ...attribute,
    subAttributes: attribute.subAttributes?.map(describeAttribute),
    indexed: undefined,
  };
}
