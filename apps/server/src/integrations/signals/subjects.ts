import { idSchema, isJsonObject, type JsonObject, SaysoError, validate } from '#api';
import type { Issuer } from './issuers.js';

const MEMBER_WITH_ID = { iss_sub: 'sub', email: 'email', opaque: 'id' } as const;

/** Google keeps to a draft, which has other names. */
function formatOf({ format, subject_type: draftType }: JsonObject): unknown {
  return format ?? (draftType === 'iss-sub' || draftType === 'id_token_claims' ? 'iss_sub' : draftType);
}

/** The simple identifiers of a subject's person. */
function identifiersIn(subject: unknown): JsonObject[] {
  // A complex subject is known by its member, since Okta leaves out its format.
  const person = isJsonObject(subject) ? (subject.user ?? subject) : undefined;
  if (!isJsonObject(person)) return [];
  const { format, identifiers } = person;
  return format === 'aliases' && Array.isArray(identifiers) ? identifiers.filter(isJsonObject) : [person];
}

/** Whether a complex subject is about the person only within something, such as one application. */
export function isNarrowed(subject: unknown): boolean {
  return (
    isJsonObject(subject) &&
    'user' in subject &&
    Object.keys(subject).some((member) => !['format', 'user'].includes(member))
  );
}

/**
 * The principal that the first fitting subject names. Only the issuer's configured format will do: any
 * other would give an id that no check asks about, and the revocation would seem to have worked.
 */
export function principalOf(subjects: readonly unknown[], issuer: Issuer): string {
  const { subjectFormat, subjectIssuer = issuer.issuer, idPrefix = '' } = issuer;
  const isScoped = subjectFormat === 'iss_sub';
  const identifier = subjects
    .flatMap(identifiersIn)
    .find((each) => formatOf(each) === subjectFormat && (!isScoped || each.iss === subjectIssuer));
  if (!identifier) {
    const expected = isScoped ? `iss_sub, with the iss ${subjectIssuer}` : subjectFormat;
    throw new SaysoError('invalid_request', `subject: must name a user in the format ${expected}`);
  }
  const member = MEMBER_WITH_ID[subjectFormat];
  return idPrefix + validate(idSchema, identifier[member], 'invalid_request', ['subject', member]);
}
