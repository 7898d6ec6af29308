import type { EventBody } from '#api';
import { deleteUser, suspend } from '../common/directory-events.js';
import type { UserItem } from './items.js';

/**
 * Okta's two inactive states each have a hold, so that the way out of one does not lift the other. Both end the
 * user's sessions in Okta, and so they do here.
 */
export function translateUserItem({ type, user }: UserItem, prefix: string): EventBody[] {
  const principal = prefix + user;
  const suspended = { principal, hold: `${prefix}okta:suspended` };
  const deactivated = { principal, hold: `${prefix}okta:deactivated` };
  switch (type) {
    case 'user.lifecycle.suspend':
      return [suspend(suspended)];
    case 'user.lifecycle.unsuspend':
      return [{ type: 'principal.reinstated', data: suspended }];
    case 'user.lifecycle.deactivate':
      // It is also a way out of suspension, and no `unsuspend` will follow.
      return [suspend(deactivated), { type: 'principal.reinstated', data: suspended }];
    case 'user.lifecycle.activate':
    case 'user.lifecycle.reactivate':
      return [{ type: 'principal.reinstated', data: deactivated }];
    case 'user.lifecycle.delete.initiated':
      return [suspend(deactivated), deleteUser(principal)];
    case 'user.session.clear':
    case 'user.session.end':
      return [{ type: 'sessions.revoked', data: { principal } }];
  }
}
