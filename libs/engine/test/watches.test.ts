import { Writable } from 'node:stream';
import { expect, it } from '@jest/globals';
import { SaysoError, type WatchMessage } from '#api';
import { Watches } from '../src/read/watches.js';
import { Lifetime } from '../src/runtime/lifetime.js';

const versionAt = (revision: number) => ({ revision, token: `token ${revision}` });

// Between real nodes the moment is too short to hit, so these stand-ins hold it still.
it('holds back a change that is in the log before the node knows whether it revoked the key', async () => {
  const REVOCATION = 2;
  const log = [1, 2, 3].map((revision) => ({
    ...versionAt(revision),
    previous: versionAt(revision - 1).token,
    events: [],
  }));
  let committed = 1;
  const cache = { version: versionAt(0), catchUp: async () => void (cache.version = versionAt(committed)) };
  const store = {
    async eventsAfter(revision: number) {
      committed = log.length;
      return log.slice(revision);
    },
  };
  const access = {
    confirm() {
      if (cache.version.revision >= REVOCATION) throw new SaysoError('unauthenticated', 'revoked');
    },
  };
  const parts = [cache, store, {}, access, { isCurrent: () => true }, new Lifetime(), { gauge() {} }];
  const watches = new Watches(...(parts as unknown as ConstructorParameters<typeof Watches>));

  const sent: string[] = [];
  const stream = new Writable({
    objectMode: true,
    write(message: WatchMessage, _encoding, done) {
      if ('change' in message) sent.push(message.change.revision);
      done();
    },
  });
  const caller = { id: 'key', name: 'key', scopes: ['check'], createdAt: '', hash: '' } as const;
  const watching = watches.stream(caller, '0', { stream, gone: () => false, encode: (message) => message });
  await expect(watching).rejects.toMatchObject({ code: 'unauthenticated' });
  expect(sent).toEqual(['1']);
});
