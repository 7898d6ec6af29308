/** The attributes of users and groups. Validation, paths, filters and `/Schemas` all go by this one table. */
import type { ScimKind } from '#store';

export interface Attribute {
  readonly name: string;
  readonly type: 'string' | 'boolean' | 'reference' | 'binary' | 'complex';
  readonly multiValued?: true;
  readonly required?: true;
  readonly caseExact?: true;
  readonly mutability?: 'readOnly' | 'immutable';
  readonly uniqueness?: 'server';
  readonly canonicalValues?: readonly string[];
  readonly referenceTypes?: readonly string[];
  readonly subAttributes?: readonly Attribute[];
  /** Whether a filter can find records by it. */
  readonly indexed?: true;
}

export interface Schema {
  readonly id: string;
  readonly name: string;
  readonly attributes: readonly Attribute[];
}

export interface ResourceType {
  readonly kind: ScimKind;
  readonly schema: Schema;
  readonly extensions: readonly Schema[];
  /** The attribute that is required and unique. */
  readonly naming: Attribute;
  /** The whole resource as one complex attribute, in which each extension is another, named by its URN. */
  readonly root: Attribute;
}

const text = (name: string): Attribute => ({ name, type: 'string' });
const texts = (...names: string[]): Attribute[] => names.map(text);
const flag = (name: string): Attribute => ({ name, type: 'boolean' });
const link = (name: string, ...referenceTypes: string[]): Attribute => ({
  name,
  type: 'reference',
  referenceTypes,
});
const complex = (name: string, subAttributes: readonly Attribute[]): Attribute => ({
  name,
  type: 'complex',
  subAttributes,
});
const list = (name: string, ...fields: Attribute[]): Attribute => ({
  ...complex(name, [...fields, text('type'), flag('primary')]),
  multiValued: true,
});
const valueList = (name: string, value = text('value')): Attribute => list(name, value, text('display'));
const uniqueName = (name: string): Attribute => ({
  ...text(name),
  required: true,
  uniqueness: 'server',
  indexed: true,
});

export const ID: Attribute = { ...text('id'), caseExact: true, mutability: 'readOnly' };

export const EXTERNAL_ID: Attribute = { ...text('externalId'), caseExact: true, indexed: true };

/** Not in an extension, since clients take one to be writable as a whole. */
export const SAYSO_ID: Attribute = {
  ...text('saysoId'),
  caseExact: true,
  mutability: 'readOnly',
  indexed: true,
};

export const MEMBERS: Attribute = {
  ...complex('members', [
    { ...text('value'), caseExact: true, mutability: 'immutable' },
    { ...link('$ref', 'User', 'Group'), mutability: 'immutable' },
    { ...text('type'), canonicalValues: ['User', 'Group'], mutability: 'immutable' },
  ]),
  multiValued: true,
};

const META: Attribute = {
  ...complex('meta', texts('resourceType', 'created', 'lastModified', 'location')),
  mutability: 'readOnly',
};

const ENTERPRISE_EXTENSION: Schema = {
  id: 'urn:ietf:params:scim:schemas:extension:enterprise:2.0:User',
  name: 'EnterpriseUser',
  attributes: [
    ...texts('employeeNumber', 'costCenter', 'organization', 'division', 'department'),
    { ...complex('manager', [text('value'), link('$ref', 'User'), text('displayName')]), indexed: true },
  ],
};

export const CORE_SCHEMAS = 'urn:ietf:params:scim:schemas:core:2.0';

function resourceType(
  kind: ScimKind,
  naming: Attribute,
  others: readonly Attribute[],
  extensions: readonly Schema[],
): ResourceType {
  const schema = { id: `${CORE_SCHEMAS}:${kind}`, name: kind, attributes: [naming, SAYSO_ID, ...others] };
  const extending = extensions.map(({ id, attributes }) => complex(id, attributes));
  const root = complex(kind, [ID, EXTERNAL_ID, META, ...schema.attributes, ...extending]);
  return { kind, schema, extensions, naming, root };
}

export const USER = resourceType(
  'User',
  uniqueName('userName'),
  [
    complex(
      'name',
      texts('formatted', 'familyName', 'givenName', 'middleName', 'honorificPrefix', 'honorificSuffix'),
    ),
    { ...text('displayName'), indexed: true },
    ...texts('nickName', 'title', 'userType', 'preferredLanguage', 'locale', 'timezone'),
    link('profileUrl', 'external'),
    { ...flag('active'), indexed: true },
    { ...valueList('emails'), indexed: true },
    ...['phoneNumbers', 'ims', 'entitlements', 'roles'].map((name) => valueList(name)),
    valueList('photos', link('value', 'external')),
    valueList('x509Certificates', { name: 'value', type: 'binary', caseExact: true }),
    list('addresses', ...texts('formatted', 'streetAddress', 'locality', 'region', 'postalCode', 'country')),
  ],
  [ENTERPRISE_EXTENSION],
);

export const GROUP = resourceType('Group', uniqueName('displayName'), [MEMBERS], []);

/** SCIM's names are not case-sensitive. */
export const isSameName = (left: string, right: string): boolean =>
  left.toLowerCase() === right.toLowerCase();

export function subAttribute(parent: Attribute, name: string): Attribute | undefined {
  return parent.subAttributes?.find((attribute) => isSameName(attribute.name, name));
}

export const isExtension = ({ name }: Attribute): boolean => name.startsWith('urn:');
