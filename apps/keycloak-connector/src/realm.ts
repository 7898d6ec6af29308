import { z } from 'zod';
import { segment } from '#client/http';
import { type Log, Trouble } from '#log';
import { AbsentError, type AdminApi } from './admin-api.js';
import { type Fact, factsOfDeleted, idOf, kindOf, type Subject } from './facts.js';
import type { Reader, Readings } from './mirror.js';
import type { State } from './state.js';

const SUBJECTS_AT_ONCE = 4;
const EVENTS_OFF =
  'a change takes effect only at the next reconciliation; ' +
  'turn on Realm settings > Events > Admin events settings > Save events';

const realmSchema = z.object({ id: z.string(), notBefore: z.number(), adminEventsEnabled: z.boolean() });
const userSchema = z.object({
  id: z.string(),
  username: z.string(),
  enabled: z.boolean(),
  notBefore: z.number(),
});
const lockoutSchema = z.object({ disabled: z.boolean() });
const listedUsersSchema = z.array(userSchema.pick({ id: true, enabled: true }));
const groupSchema = z.object({ id: z.string(), parentId: z.string().optional() });
const idsSchema = z.array(z.object({ id: z.string().min(1) }));

/** Reads the facts of a realm's users, groups and roles. */
export class Realm implements Reader {
  private readonly eventsOff: Trouble;

  constructor(
    private readonly api: AdminApi,
    private readonly state: State,
    log: Log,
  ) {
    this.eventsOff = new Trouble(log, {
      began: "the realm's admin events are off",
      ended: "the realm's admin events are on",
    });
  }

  /** Fails if the name now belongs to another realm than the record's. */
  async settings(): Promise<z.infer<typeof realmSchema>> {
    const realm = await this.api.get('', realmSchema);
    this.state.bindTo('realm', realm.id);
    this.eventsOff.set(realm.adminEventsEnabled ? undefined : EVENTS_OFF);
    return realm;
  }

  async read(subjects: readonly Subject[]): Promise<Readings> {
    const { notBefore } = await this.settings();
    const facts = new Map<Subject, Fact[]>();
    const failures = new Map<Subject, unknown>();
    const queue = subjects.values();
    const work = async (): Promise<void> => {
      for (const subject of queue) {
        try {
          facts.set(subject, ['exists', ...(await this.factsOf(subject, notBefore))]);
        } catch (error) {
          if (error instanceof AbsentError) facts.set(subject, factsOfDeleted(subject));
          else failures.set(subject, error);
        }
      }
    };
    await Promise.all(Array.from({ length: SUBJECTS_AT_ONCE }, work));
    return { facts, failures };
  }

  private factsOf(subject: Subject, realmNotBefore: number): Promise<Fact[]> {
    const id = segment(idOf(subject));
    switch (kindOf(subject)) {
      case 'user':
        return this.factsOfUser(`/users/${id}`, realmNotBefore);
      case 'group':
        return this.factsOfGroup(`/groups/${id}`);
      case 'role':
        return this.memberships('role', `/roles-by-id/${id}/composites/realm`);
    }
  }

  private async factsOfUser(path: string, realmNotBefore: number): Promise<Fact[]> {
    const [user, groups, roles] = await Promise.all([
      this.api.get(path, userSchema),
      this.memberships('group', `${path}/groups`),
      this.memberships('role', `${path}/role-mappings/realm`),
    ]);
    const facts = [...groups, ...roles];
    if (!user.enabled && !(await this.isOnlyLockedOut(user))) facts.push('suspended');
    // The lasting trace of a sign-out, of this user or of everyone, in seconds.
    const signedOut = Math.max(user.notBefore, realmNotBefore);
    if (signedOut > 0) facts.push(`signedOut:${signedOut * 1000}`);
    return facts;
  }

  /**
   * Some versions show a user as disabled during a temporary lockout, which anybody can cause by guessing passwords.
   * A search has the stored value. If that cannot be had, the user counts as disabled.
   */
  private async isOnlyLockedOut({ id, username }: z.infer<typeof userSchema>): Promise<boolean> {
    try {
      const lockout = await this.api.get(`/attack-detection/brute-force/users/${segment(id)}`, lockoutSchema);
      const found = lockout.disabled
        ? await this.api.get('/users', listedUsersSchema, { username, exact: true })
        : [];
      return found.some((user) => user.id === id && user.enabled);
    } catch {
      return false;
    }
  }

  private async factsOfGroup(path: string): Promise<Fact[]> {
    const [{ parentId }, roles] = await Promise.all([
      this.api.get(path, groupSchema),
      this.memberships('role', `${path}/role-mappings/realm`),
    ]);
    return parentId === undefined ? roles : [`in:group:${parentId}`, ...roles];
  }

  /** In one answer, never in pages: here, what is missing gets removed. */
  private async memberships(kind: 'group' | 'role', path: string): Promise<Fact[]> {
    return (await this.api.get(path, idsSchema)).map(({ id }) => `in:${kind}:${id}` as const);
  }
}
