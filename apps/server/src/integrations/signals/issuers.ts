import { z } from 'zod';
import { decodeText, LIMITS, messageOf, quote, textOfAtMost, validate } from '#api';
import { YamlFile } from '#core';
import { labelOf, readFileSetting, type Settings } from '#settings';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Leaves room for the name of its hold within an id. */
const ISSUER_BYTES = 500;

/** Whoever can change that traffic can sign for the issuer. */
function isSecureUrl(text: string): boolean {
  if (!URL.canParse(text)) return false;
  const { protocol, hostname, username, password } = new URL(text);
  const isProtected = protocol === 'https:' || (protocol === 'http:' && LOOPBACK.test(hostname));
  return isProtected && !username && !password;
}

const name = textOfAtMost(ISSUER_BYTES);

const issuerSchema = z.strictObject({
  issuer: name,
  audience: z.union([name, z.array(name).min(1, 'must not be empty')], 'must be a string or a list of them'),
  jwksUri: z.string().refine(isSecureUrl, 'must be an https URL, or http on loopback, without credentials'),
  subjectFormat: z.enum(['iss_sub', 'email', 'opaque']).default('iss_sub'),
  subjectIssuer: name.optional(),
  idPrefix: textOfAtMost(LIMITS.idPrefixBytes).optional(),
  allowUntypedTokens: z.boolean().default(false),
});

export type Issuer = z.infer<typeof issuerSchema>;

function clashOf({ issuer, idPrefix }: Issuer, other: Issuer): string | undefined {
  if (issuer === other.issuer) return `issuer ${quote(issuer)} is listed twice`;
  if (idPrefix === undefined || idPrefix === other.idPrefix || !other.idPrefix?.startsWith(idPrefix)) return;
  return `idPrefix ${quote(idPrefix)} is the start of ${quote(other.idPrefix)}`;
}

const fileSchema = z.strictObject({
  issuers: z
    .array(issuerSchema)
    .min(1, 'must not be empty')
    .superRefine((issuers, context) => {
      for (const [index, issuer] of issuers.entries()) {
        const message = issuers.map((other) => other !== issuer && clashOf(issuer, other)).find(Boolean);
        if (message) context.addIssue({ code: 'custom', path: [index], message });
      }
    }),
});

export function readIssuers(settings: Settings): Issuer[] {
  const bytes = readFileSetting(settings, 'ssfIssuers');
  if (!bytes) return [];
  try {
    const file = new YamlFile(decodeText(bytes, 'the file'), 'invalid_request');
    return file.naming([], () => validate(fileSchema, file.value, 'invalid_request')).issuers;
  } catch (cause) {
    throw new Error(`${labelOf('ssfIssuers')}: ${messageOf(cause)}`, { cause });
  }
}
