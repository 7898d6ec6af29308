import type { EventBody } from '#core';
import type { UserItem } from './items.js';

/** Okta's two inactive states each have a hold, so that the way out of one does not lift the other. */
export function translateUserItem({ type, user }: UserItem, prefix: string): EventBody[] {
  const principal = prefix + user;
  const suspended = { principal, hold: `${prefix}okta:suspended` };
  const deactivated = { principal, hold: `${prefix}okta:deactivated` };
  switch (type) {
    case 'user.lifecycle.suspend':
      return [{ type: 'principal.suspended', data: suspended }];
    case 'user.lifecycle.unsuspend':
      return [{ type: 'principal.reinstated', data: suspended }];
    case 'user.lifecycle.deactivate':
      // It is also a way out of suspension, and no `unsuspend` will follow.
      return [
        { type: 'principal.suspended', data: deactivated },
        { type: 'principal.reinstated', data: suspended },
      ];
    case 'user.lifecycle.activate':
    case 'user.lifecycle.reactivate':
      return [{ type: 'principal.reinstated', data: deactivated }];
    case 'user.lifecycle.delete.initiated':
      return [
        { type: 'principal.suspended', data: deactivated },
        { type: 'principal.deleted', data: { principal } },
      ];
    case 'user.session.clear':
    case 'user.session.end':
      return [{ type: 'sessions.revoked', data: { principal } }];
  }
}
