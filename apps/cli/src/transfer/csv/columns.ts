/** The columns of a sheet of events. Each is named for the field that it holds. */

export const ENVELOPE: readonly string[] = ['time', 'source', 'id', 'originid', 'by', 'reason'];
export const TIMES: readonly string[] = ['time', 'startsAt', 'expiresAt'];
export const FLAGS: readonly string[] = [
  'inherit',
  'force',
  'revokeOnly',
  'keepBlocks',
  'revokeSessions',
  'expired',
];
/** These hold JSON. `data` is for any fields that have no column. */
export const STRUCTURED: readonly string[] = ['properties', 'params', 'limits', 'data'];

/** These hold one part of a field that is an object. */
export const PARTS: ReadonlyMap<string, readonly [field: string, part: string]> = new Map([
  ['condition', ['condition', 'name']],
  ['params', ['condition', 'params']],
  ['holdersResource', ['holders', 'resource']],
  ['holdersRole', ['holders', 'role']],
  ['holdersVerb', ['holders', 'verb']],
]);

const NAMES = ['principal', 'group', 'subgroup', 'role', 'resource', 'type', 'parent'];
const RARER = ['resourceType', 'workspace', 'directGrants', 'hold', 'run', 'under', 'actor', 'verb', 'token'];

const RELATIONS = ['startsAt', 'label', 'link', 'to', ...PARTS.keys()];

export const LISTING_COLUMNS = [...NAMES, 'expiresAt', ...RELATIONS, 'data'];
export const EXPORT_COLUMNS = [
  'event',
  ...NAMES,
  'expiresAt',
  'time',
  'source',
  'originid',
  'data',
  ...RELATIONS,
  'by',
  'reason',
];

/** "Expires At", "expires_at" and "EXPIRESAT" are one name. */
export const plainName = (header: string): string => header.toLowerCase().replace(/[\s_.-]/g, '');

const FIELDS = new Map([
  ...['event', ...ENVELOPE, ...TIMES, ...FLAGS, ...STRUCTURED, ...NAMES, ...RELATIONS, ...RARER].map(
    (field) => [plainName(field), field] as const,
  ),
  ['user', 'principal'],
  ['start', 'startsAt'],
  ['starts', 'startsAt'],
  ['expires', 'expiresAt'],
  ['expiry', 'expiresAt'],
]);

export const fieldOf = (header: string): string | undefined => FIELDS.get(plainName(header));
