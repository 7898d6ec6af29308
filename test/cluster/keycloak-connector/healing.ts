import { join } from 'node:path';
import { afterEach, describe, expect, it } from '@jest/globals';
import { apiOf, eventually } from '../../support/api.js';
import { GRANTED, NOT_ENTITLED, type Scene, SUSPENDED } from './scene.js';

export function describeHealing(scene: Scene) {
  describe('healing', () => {
    afterEach(scene.clear);

    it('makes up for what changed while it was down, though Sayso cannot be reached', async () => {
      const { realm } = scene;
      const [leaver, deleted] = [await scene.newMember(), await scene.newMember()];
      await (await scene.connect(scene.kafka)).stop();
      await realm.leave(leaver.user, leaver.group);
      await realm.administer('DELETE', `/users/${deleted.user}`);
      await realm.administer('DELETE', '/admin-events');
      await scene.expectReason(leaver, GRANTED);

      const sayso = await scene.relayTo(scene.nodes[0].url);
      sayso.intercept = () => Promise.reject(new Error('down'));
      const connector = await scene.connect({ ...scene.kafka, ...scene.service(), SAYSO_URL: sayso.url });
      await connector.logged('cannot compare with the service');
      await scene.expectReason(leaver, NOT_ENTITLED);
      await scene.expectReason(deleted, SUSPENDED);
    });

    it('says that admin events are off, and heals a change that raised none', async () => {
      const { realm } = scene;
      const setEvents = (adminEventsEnabled) =>
        realm.administer('PUT', '/events/config', { adminEventsEnabled });
      const member = await scene.newMember();
      await setEvents(false);
      try {
        const connector = await scene.connect(scene.kafka, '--reconcile', '200ms');
        const { problem } = await connector.logged("the realm's admin events are off");
        expect(problem).toContain('Save events');
        await scene.expectReason(member, GRANTED);
        await realm.leave(member.user, member.group);
        await scene.awaitReason(member, NOT_ENTITLED);
      } finally {
        await setEvents(true);
      }
    });

    it('compares with the service, for what its state file or the service has lost', async () => {
      const { realm } = scene;
      const [leaver, deleted, enabled, dropped, lost] = await Promise.all(
        Array.from({ length: 5 }, scene.newMember),
      );
      await realm.setEnabled(enabled.user, false);
      await (await scene.connect(scene.service())).stop();
      await scene.expectReason(enabled, SUSPENDED);
      await realm.leave(leaver.user, leaver.group);
      await realm.administer('DELETE', `/users/${deleted.user}`);
      await realm.setEnabled(enabled.user, true);
      await realm.administer('DELETE', '/admin-events');

      const state = join(scene.folder, 'new.db');
      const connector = await scene.connect(scene.service(), '--state', state, '--reconcile', '500ms');
      await connector.logged('compared');
      await scene.expectReason(leaver, NOT_ENTITLED);
      await scene.expectReason(deleted, SUSPENDED);
      await scene.expectReason(enabled, GRANTED);

      // A restore can bring back a removal of the connector's own. An operator's stays.
      const removal = ({ group, user }) =>
        ({
          type: 'member.removed',
          data: { group: `keycloak:acme:group:${group}`, principal: user },
        }) as const;
      await scene.clients[0].send([removal(dropped), { ...removal(lost), source: 'keycloak:acme' }]);
      await scene.awaitReason(lost, GRANTED);
      await scene.expectReason(dropped, NOT_ENTITLED);
      await realm.leave(dropped.user, dropped.group);
      await eventually(async () =>
        expect(await apiOf(scene.nodes[0]).ok('GET /v1/export')).toMatch(
          new RegExp(`member.removed.*${dropped.user}.*keycloak:acme`),
        ),
      );
      await realm.join(dropped.user, dropped.group);
      await scene.awaitReason(dropped, GRANTED);
    });

    it('does not suspend for a temporary lockout, which some versions show as a disabled user', async () => {
      const { realm } = scene;
      const [locked, disabled] = [await scene.newMember(), await scene.newMember()];
      await realm.administer('PUT', '', {
        bruteForceProtected: true,
        failureFactor: 1,
        waitIncrementSeconds: 600,
      });
      for (const { user } of [locked, disabled]) {
        const { username } = await realm.administer('GET', `/users/${user}`);
        await realm.signInWithPassword(username).catch(() => undefined);
        await eventually(async () =>
          expect(await realm.administer('GET', `/attack-detection/brute-force/users/${user}`)).toMatchObject({
            disabled: true,
          }),
        );
      }
      await realm.setEnabled(disabled.user, false);
      const keycloak = await scene.relayTo(realm.url);
      keycloak.intercept = async ({ pathname }, forward) => {
        const { status, body } = await forward();
        return {
          status,
          body: pathname.endsWith(`/acme/users/${locked.user}`) ? { ...body, enabled: false } : body,
        };
      };
      await scene.connect(scene.kafka, '--keycloak-url', keycloak.url);
      await realm.administer('PUT', '', { bruteForceProtected: false });
      await scene.expectReason(locked, GRANTED);
      await scene.expectReason(disabled, SUSPENDED);
    });

    it('takes back a membership whose acknowledgement it never got, even after kill -9', async () => {
      const member = await scene.newMember();
      // Such a key cannot compare, so only the state file can know.
      const { key } = await apiOf(scene.nodes[0]).ok('POST /v1/keys', { name: 'writer', scopes: ['write'] });
      await scene.realm.leave(member.user, member.group);
      const sayso = await scene.relayTo(scene.nodes[0].url);
      const env = { SAYSO_URL: sayso.url, SAYSO_KEY: key };
      const connector = await scene.connect(env);

      sayso.intercept = async (_url, forward) => ({ ...(await forward()), status: 502 });
      await scene.realm.join(member.user, member.group);
      await connector.logged('cannot follow admin events');
      await connector.stop('SIGKILL');
      await scene.expectReason(member, GRANTED);

      sayso.intercept = undefined;
      await scene.realm.leave(member.user, member.group);
      await scene.connect(env);
      await scene.expectReason(member, NOT_ENTITLED);
    });
  });
}
