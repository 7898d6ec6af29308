import type { SaysoEvent } from '#client';

export type Kind = 'user' | 'group' | 'role';

/** By the identity system's own id, which a rename leaves alone. */
export type Subject = `${Kind}:${string}`;

/** What Sayso is told of a subject. A sign-out has its time, in milliseconds. */
export type Fact = 'exists' | 'deleted' | 'suspended' | `in:${Subject}` | `signedOut:${number}`;

export interface SubjectFact {
  readonly subject: Subject;
  readonly fact: Fact;
}

export interface Change extends SubjectFact {
  readonly holds: boolean;
}

export const kindOf = (subject: Subject): Kind => subject.slice(0, subject.indexOf(':')) as Kind;

export const idOf = (text: Subject | Fact): string => text.slice(text.indexOf(':') + 1);

export const groupIdOf = (source: string, subject: Subject): string => `${source}:${subject}`;

/** A deleted user is suspended too, or a grant to group `*` would still reach their tokens. */
export function factsOfDeleted(subject: Subject): Fact[] {
  return kindOf(subject) === 'user' ? ['suspended', 'deleted'] : ['deleted'];
}

export function givesAccess({ fact, holds }: Change): boolean {
  return holds ? fact.startsWith('in:') : fact === 'suspended';
}

/** Some changes are only for the record, and have no event. */
export function eventOf(source: string, { subject, fact, holds }: Change, now: Date): SaysoEvent | undefined {
  // A reading may only repeat an earlier one, so it must not give back what somebody has taken away in Sayso.
  const envelope = {
    source,
    time: now,
    ...(givesAccess({ subject, fact, holds }) && { importid: 'connector' }),
  };
  const isUser = kindOf(subject) === 'user';
  const principal = idOf(subject);

  if (fact.startsWith('in:')) {
    const group = groupIdOf(source, idOf(fact) as Subject);
    const data = isUser ? { group, principal } : { group, subgroup: groupIdOf(source, subject) };
    return { ...envelope, type: holds ? 'member.added' : 'member.removed', data };
  }
  if (fact === 'suspended') {
    const data = { principal, hold: source };
    return holds
      ? { ...envelope, type: 'principal.suspended', data: { ...data, revokeSessions: true } }
      : { ...envelope, type: 'principal.reinstated', data };
  }
  if (!holds || fact === 'exists') return undefined;
  if (fact === 'deleted') {
    return isUser
      ? { ...envelope, type: 'principal.deleted', data: { principal, keepBlocks: true } }
      : { ...envelope, type: 'group.deleted', data: { group: groupIdOf(source, subject), keepBlocks: true } };
  }
  // At its own time, or news of an old sign-out would end the sessions begun since.
  return { source, time: new Date(Number(idOf(fact))), type: 'sessions.revoked', data: { principal } };
}

/** The inverse of `eventOf`, for memberships and suspensions. There is none for what no connector would send. */
export function subjectFactOf(source: string, { type, data }: SaysoEvent): SubjectFact | undefined {
  if (type === 'principal.suspended' && data.hold === source) {
    return { subject: `user:${data.principal}`, fact: 'suspended' };
  }
  if (type !== 'member.added') return undefined;
  const group = subjectOfGroup(source, data.group);
  const subject: Subject | undefined =
    data.subgroup === undefined ? `user:${data.principal}` : subjectOfGroup(source, data.subgroup);
  return group && subject && { subject, fact: `in:${group}` };
}

function subjectOfGroup(source: string, group: string): Subject | undefined {
  const isOwn = group.startsWith(`${source}:group:`) || group.startsWith(`${source}:role:`);
  return isOwn ? (group.slice(source.length + 1) as Subject) : undefined;
}
