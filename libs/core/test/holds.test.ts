import { expect, it } from '@jest/globals';
import { explain } from '#core';
import { event, grant, Ledger, NOW, reinstate, SECOND, stamped, suspend } from './ledger.js';

const hold = (name) => event('principal.suspended', { principal: 'ann', hold: name });
const release = (name) => event('principal.reinstated', { principal: 'ann', hold: name });
const fromFastClock = (untimed) => stamped(NOW + 30 * SECOND, untimed);

it.each([
  ['its own hold', [hold('scim'), release('scim')], 'granted'],
  ["not another's hold, placed before", [hold('okta'), hold('scim'), release('scim')], 'principal_suspended'],
  ["not an operator's suspension", [hold('scim'), suspend('ann'), release('scim')], 'principal_suspended'],
  ['every hold, if it names none', [hold('okta'), fromFastClock(hold('scim')), reinstate('ann')], 'granted'],
  ['no hold that comes after it', [fromFastClock(reinstate('ann')), hold('scim')], 'principal_suspended'],
])('a reinstatement lifts %s', async (_, events, reason) => {
  const ledger = await Ledger.after(grant('ann', 'viewer', 'ws'), ...events);
  expect(ledger.reason('ann', 'read', 'ws')).toBe(reason);
});

it('explains a suspension by the hold that stands', async () => {
  const ledger = await Ledger.after(hold('okta'), hold('scim'), release('okta'));
  const { cause } = await explain(ledger, { principal: 'ann', verb: 'read', resource: 'ws' }, NOW / 1000);
  expect(cause.message).toBe('principal "ann" is suspended, under the hold "scim"');
});
