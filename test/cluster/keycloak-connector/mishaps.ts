import { EventEmitter, once } from 'node:events';
import { afterEach, describe, expect, it } from '@jest/globals';
import { eventually } from '../../support/api.js';
import { GRANTED, NOT_ENTITLED, type Scene } from './scene.js';

const isEvents = (url: URL) => url.pathname.endsWith('/admin-events');

export function describeMishaps(scene: Scene) {
  describe('when things go wrong', () => {
    afterEach(scene.clear);

    it('ends at once on a wrong setting, and names it', async () => {
      const wrong = [
        [{ SAYSO_KEYCLOAK_CLIENT_SECRET: 'not-the-secret' }, [], 'refused the client sayso-connector'],
        [{}, ['--realm', 'acne'], 'has no realm acne'],
        [{}, ['--client-id', 'assistant'], 'needs the roles view-events, view-realm and view-users'],
      ] as const;
      for (const [env, args, cause] of wrong) {
        const { code, stdout, stderr } = await scene.spawn({ ...scene.kafka, ...env }, ...args).exited;
        expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
        expect(stdout + stderr).not.toMatch(new RegExp(`not-the-secret|${scene.realm.secret}`));
      }
    });

    it('waits out outages of Keycloak and of the service', async () => {
      const member = await scene.newMember();
      const [keycloak, sayso] = [
        await scene.relayTo(scene.realm.url),
        await scene.relayTo(scene.nodes[0].url),
      ];
      const down = () => Promise.reject(new Error('down'));
      keycloak.intercept = down;
      const connector = scene.spawn(
        { ...scene.service(), SAYSO_URL: sayso.url },
        '--keycloak-url',
        keycloak.url,
      );
      await connector.logged('waiting for Keycloak');
      keycloak.intercept = undefined;
      await connector.logged('reconciled');
      await scene.expectReason(member, GRANTED);

      keycloak.intercept = sayso.intercept = down;
      await scene.realm.leave(member.user, member.group);
      await connector.logged('cannot follow admin events');
      keycloak.intercept = undefined;
      await eventually(() =>
        expect(connector.entries('cannot follow admin events').at(-1).problem).toContain(sayso.url),
      );
      sayso.intercept = undefined;
      await scene.awaitReason(member, NOT_ENTITLED);
    });

    it('takes no failed read or empty listing for a deletion, and goes on with the others', async () => {
      const answers = [
        { status: 403, body: { error: 'HTTP 403 Forbidden' } },
        { status: 404, body: { error: 'Realm not found.' } },
        { status: 500, body: {} },
        { status: 200, body: {} },
      ];
      const members = await Promise.all(answers.map(scene.newMember));
      const [unlisted, leaver] = [await scene.newMember(), await scene.newMember()];
      await (await scene.connect(scene.kafka)).stop();

      const keycloak = await scene.relayTo(scene.realm.url);
      keycloak.intercept = ({ pathname }) =>
        /\/acme\/(users|groups|roles)$/.test(pathname)
          ? { status: 200, body: [] }
          : answers[members.findIndex(({ user }) => pathname.includes(user))];
      const connector = scene.spawn(scene.kafka, '--keycloak-url', keycloak.url);
      expect((await connector.logged('cannot reconcile')).problem).toContain('4 subjects could not be read');
      await scene.realm.leave(leaver.user, leaver.group);
      await scene.awaitReason(leaver, NOT_ENTITLED);
      for (const member of [...members, unlisted]) await scene.expectReason(member, GRANTED);
    });

    it('lets a revocation pass a stalled reconciliation, which then does not undo it', async () => {
      const [member, witness] = [await scene.newMember(), await scene.newMember()];
      await scene.realm.administer('DELETE', '/admin-events');
      const keycloak = await scene.relayTo(scene.realm.url);
      const gate = new EventEmitter();
      keycloak.intercept = async ({ pathname }, forward) => {
        const answer = await forward();
        if (pathname.endsWith(`${member.user}/groups`) && gate.emit('read')) await once(gate, 'open');
        return answer;
      };
      const read = once(gate, 'read');
      const connector = scene.spawn(scene.kafka, '--keycloak-url', keycloak.url);
      await read;

      await scene.realm.leave(member.user, member.group);
      // The witness joins and leaves, so that the member's event is dealt with for good before the gate opens.
      await scene.realm.join(witness.user, member.group);
      await scene.awaitReason({ ...member, user: witness.user }, GRANTED);
      await scene.realm.leave(witness.user, member.group);
      await scene.awaitReason({ ...member, user: witness.user }, NOT_ENTITLED);
      expect(connector.entries('reconciled')).toEqual([]);

      gate.emit('open');
      await connector.logged('reconciled');
      await scene.expectReason(member, NOT_ENTITLED);
    });

    it('acts on an event that shows up after a newer one', async () => {
      const [late, prompt] = [await scene.newMember(), await scene.newMember()];
      await scene.realm.administer('DELETE', '/admin-events');
      const keycloak = await scene.relayTo(scene.realm.url);
      await scene.connect(scene.kafka, '--keycloak-url', keycloak.url);
      keycloak.intercept = async (url, forward) => {
        const { status, body } = await forward();
        const isShown = ({ resourcePath }) => !resourcePath.includes(late.user);
        return { status, body: isEvents(url) ? body.filter(isShown) : body };
      };
      for (const { user, group } of [late, prompt]) await scene.realm.leave(user, group);
      await scene.awaitReason(prompt, NOT_ENTITLED);
      await scene.expectReason(late, GRANTED);
      keycloak.intercept = undefined;
      await scene.awaitReason(late, NOT_ENTITLED);
    });
  });
}
