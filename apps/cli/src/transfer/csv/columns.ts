/** The columns of a sheet of events. Each is named for the field that it holds. */

export const ENVELOPE: readonly string[] = ['time', 'source', 'id', 'originid'];
export const TIMES: readonly string[] = ['time', 'expiresAt'];
export const FLAGS: readonly string[] = ['inherit', 'force', 'revokeOnly', 'keepBlocks', 'revokeSessions'];
/** These hold JSON. `data` is for any fields that have no column. */
export const STRUCTURED: readonly string[] = ['properties', 'data'];

const NAMES = ['principal', 'group', 'subgroup', 'role', 'resource', 'type', 'parent'];
const RARER = ['resourceType', 'workspace', 'to', 'directGrants', 'hold', 'run', 'under'];

export const LISTING_COLUMNS = [...NAMES, 'expiresAt'];
export const EXPORT_COLUMNS = ['event', ...LISTING_COLUMNS, 'time', 'source', 'originid', 'data'];

/** "Expires At", "expires_at" and "EXPIRESAT" are one name. */
export const plainName = (header: string): string => header.toLowerCase().replace(/[\s_-]/g, '');

const FIELDS = new Map([
  ...['event', ...ENVELOPE, ...TIMES, ...FLAGS, ...STRUCTURED, ...NAMES, ...RARER].map(
    (field) => [plainName(field), field] as const,
  ),
  ['user', 'principal'],
  ['expires', 'expiresAt'],
  ['expiry', 'expiresAt'],
]);

export const fieldOf = (header: string): string | undefined => FIELDS.get(plainName(header));
