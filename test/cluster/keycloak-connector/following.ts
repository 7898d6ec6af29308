import { EventEmitter, once } from 'node:events';
import { afterAll, beforeAll, describe, expect, it } from '@jest/globals';
import { Harness } from '@sayso/client/agent';
import { eventually } from '../../support/api.js';
import { GRANTED, NOT_ENTITLED, type Scene, SUSPENDED } from './scene.js';

/** No timed reconciliation comes during these, so each change gets through by its admin event. */
export function describeFollowing(scene: Scene) {
  describe('following admin events', () => {
    let realm, connector;
    beforeAll(async () => {
      realm = scene.realm;
      connector = await scene.connect(scene.kafka);
    });
    afterAll(scene.clear);

    async function admittedMember() {
      const member = await scene.newMember();
      await scene.awaitReason(member, GRANTED);
      return member;
    }
    const delegationFrom = (issuedAt: Date) => ({ actor: 'assistant', scopes: ['documents:read'], issuedAt });

    it.each([
      ['removed from the group', NOT_ENTITLED, ({ user, group }) => realm.leave(user, group)],
      ['disabled', SUSPENDED, ({ user }) => realm.setEnabled(user, false)],
    ])('stops the running agent of a user who is %s, on both nodes', async (_, reason, revoke) => {
      const member = await admittedMember();
      const agents = await Promise.all(scene.clients.map((sayso) => startAgent(sayso, member)));
      await revoke(member);
      for (const { running, callAgain } of agents) {
        expect(await running).toMatchObject({ denied: true, reason, interrupted: true });
        expect(await callAgain()).toMatchObject({ denied: true, reason });
      }
    });

    it("lifts its own suspension of a user who is enabled again, and nobody else's", async () => {
      const [member, alsoSuspended] = [await admittedMember(), await admittedMember()];
      await scene.clients[0].send({ type: 'principal.suspended', data: { principal: alsoSuspended.user } });
      for (const [enabled, reason] of [
        [false, SUSPENDED],
        [true, GRANTED],
      ] as const) {
        await realm.setEnabled(alsoSuspended.user, enabled);
        await realm.setEnabled(member.user, enabled);
        await scene.awaitReason(member, reason);
      }
      await scene.expectReason(alsoSuspended, SUSPENDED);
    });

    it('deletes and suspends a deleted user', async () => {
      const { user, resource } = await admittedMember();
      const [sayso] = scene.clients;
      await sayso.send({ type: 'role.granted', data: { principal: user, role: 'viewer', resource } });
      await realm.administer('DELETE', `/users/${user}`);
      await eventually(async () =>
        expect(await sayso.snapshot(user)).toMatchObject({ suspended: true, groups: [], grants: [] }),
      );
    });

    it('follows subgroups as they are moved, and deleted with their parent', async () => {
      const parent = await realm.addGroup();
      const [user, child] = [await realm.addUser(), await realm.addGroup(parent)];
      const ofParent = { user, resource: await scene.resourceOf('group', parent) };
      const ofChild = { user, resource: await scene.resourceOf('group', child) };
      await realm.join(user, child);
      await scene.awaitReason(ofParent, GRANTED);

      await realm.administer('POST', '/groups', { id: child, name: child });
      await scene.awaitReason(ofParent, NOT_ENTITLED);
      await realm.administer('POST', `/groups/${parent}/children`, { id: child, name: child });
      await scene.awaitReason(ofParent, GRANTED);

      await realm.administer('DELETE', `/groups/${parent}`);
      await scene.awaitReason(ofParent, NOT_ENTITLED);
      await scene.awaitReason(ofChild, NOT_ENTITLED);
    });

    it('follows realm roles that come directly, by a group and by a composite', async () => {
      const { user, group } = await scene.newMember();
      const [inner, outer] = [await realm.addRole(), await realm.addRole()];
      const holder = { user, resource: await scene.resourceOf('role', inner.id) };
      async function change(method, path, role, reason) {
        await realm.administer(method, path, role && [role]);
        await scene.awaitReason(holder, reason);
      }
      await change('POST', `/users/${user}/role-mappings/realm`, inner, GRANTED);
      await change('DELETE', `/users/${user}/role-mappings/realm`, inner, NOT_ENTITLED);
      await realm.administer('POST', `/roles/${outer.name}/composites`, [inner]);
      await change('POST', `/groups/${group}/role-mappings/realm`, outer, GRANTED);
      await change('DELETE', `/roles/${outer.name}/composites`, inner, NOT_ENTITLED);
      await change('POST', `/roles-by-id/${outer.id}/composites`, inner, GRANTED);
      await change('DELETE', `/roles/${outer.name}`, undefined, NOT_ENTITLED);
    });

    it('leaves grants with a renamed group, even one called *, and gives none to the heir of its name', async () => {
      const [member, heir] = [await admittedMember(), await scene.newMember()];
      const { name } = await realm.administer('GET', `/groups/${member.group}`);
      await realm.administer('PUT', `/groups/${member.group}`, { name: '*' });
      await realm.administer('PUT', `/groups/${heir.group}`, { name });
      await admittedMember();
      await scene.expectReason(member, GRANTED);
      await scene.expectReason({ ...member, user: heir.user }, NOT_ENTITLED);

      const { stdout } = await scene.spawn({}, '--list-groups', '--json').exited;
      const group = `keycloak:acme:group:${member.group}`;
      expect(JSON.parse(stdout).items).toContainEqual({ group, kind: 'group', name: '/*' });
    });

    it('refuses to share its state file', async () => {
      const { code, stderr } = await scene.spawn(scene.kafka).exited;
      expect([code, stderr]).toEqual([2, expect.stringContaining('another connector has it open')]);
    });

    it.each([
      ['the user', ({ user }) => realm.signOut(user)],
      ['everyone', () => realm.administer('POST', '/logout-all')],
    ])('refuses delegations from before a sign-out of %s, and none from after', async (_, signOut) => {
      const member = await admittedMember();
      const before = delegationFrom(new Date(Date.now() - 1000));
      await scene.expectReason(member, GRANTED, before);
      await signOut(member);
      const after = delegationFrom(new Date(Date.now() + 1));
      await scene.awaitReason(member, 'session_revoked', before);
      await scene.expectReason(member, GRANTED, after);
    });

    it('ends on SIGTERM, having logged no secret or token', async () => {
      const { code, stdout, stderr } = await connector.stop();
      expect([code, stderr, connector.entries('stopped').length]).toEqual([0, '', 1]);
      expect(stdout).not.toMatch(new RegExp(`${realm.secret}|eyJ`));
    });
  });
}

/** Resolves once a tool call is under way that lasts until it is aborted. */
async function startAgent(sayso, { user, resource }) {
  const harness = new Harness({ sayso, actor: 'assistant' });
  const progress = new EventEmitter();
  const tool = harness.tool({
    requires: () => ({ verb: 'documents:read', resource }),
    async execute(_args, { signal }) {
      progress.emit('begun');
      await once(progress, 'never', { signal });
    },
  });
  const run = harness.run({ principal: user });
  const begun = once(progress, 'begun');
  const running = run.call(tool, {});
  await begun;
  return { running, callAgain: () => run.call(tool, {}) };
}
