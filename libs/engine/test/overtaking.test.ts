import { expect, it } from '@jest/globals';
import { stampOf } from '#api';
import { parseEvents } from '#core';
import { createEngine } from '#embedded';
import { SYSTEM_CLOCK, UNDER_LOCK } from '#engine';
import { POLICY } from '../../../test/support/api.js';
import { grant, read, revoke } from '../../../test/support/grants.js';

const under = (resource: string, parent: string) => ({
  type: 'resource.upserted',
  data: { resource, type: 'folder', parent },
});

/** Sends `first` in a large request, and then `removal`, which is applied before it. */
async function overtake(first: object, removal: object, before: object = grant('ann')) {
  const { writer, policies, checks, access } = createEngine(SYSTEM_CLOCK);
  const admin = access.adminKey;
  await policies.replace(admin, JSON.stringify(POLICY), undefined);
  await writer.send(admin, [before, under('inner', 'outer')]);
  const filler = Array.from({ length: UNDER_LOCK.events }, (_, at) => grant(`u${at}`, 'elsewhere'));
  const events = parseEvents([...filler, first], stampOf(Date.now()));
  const waiting = writer.apply({}, events, true).then(
    ({ results }) => results.at(-1)?.outcome,
    ({ code }) => code,
  );
  await writer.send(admin, removal);
  const outcome = await waiting;
  const may = async (verb: string) => (await checks.one(admin, { ...read('ann'), verb })).allowed;
  return { outcome, allowed: await may('documents:read'), writes: await may('documents:write') };
}

const about = (type: string, data = {}) => ({ type, data: { principal: 'ann', ...data } });
const change = { ...grant('ann'), type: 'role.changed' };

it.each([
  ['a grant', 'a revocation', grant('ann'), revoke('ann')],
  ['a grant', 'an erasure', grant('ann'), about('principal.erased')],
  ['a change of role', 'a revocation', change, revoke('ann')],
  ['a change of role', 'an offboarding', change, about('access.revoked', { resource: 'ws' })],
])('does not let %s undo %s that has overtaken it', async (_, __, first, removal) => {
  expect(await overtake(first, removal)).toMatchObject({ allowed: false });
});

it('keeps the grant of a change of role that the removal is not about', async () => {
  expect(await overtake(change, about('sessions.revoked'))).toMatchObject({ allowed: true });
});

it('still lets an overtaken change of role end a grant from a clock that is ahead', async () => {
  const ahead = { ...grant('ann', 'ws', 'editor'), time: new Date(Date.now() + 30_000).toISOString() };
  expect(await overtake(grant('bob'), revoke('ann'), ahead)).toMatchObject({ writes: true });
  expect(await overtake(change, revoke('ann'), ahead)).toMatchObject({ allowed: false, writes: false });
});

it.each([
  ['unknown_role', grant('ann', 'ws', 'misspelt'), about('sessions.revoked')],
  ['resource_cycle', under('outer', 'inner'), { type: 'grants.revoked', data: { resource: 'outer' } }],
])('still refuses with %s an event that a removal has overtaken', async (outcome, first, removal) => {
  expect(await overtake(first, removal)).toMatchObject({ outcome });
});
