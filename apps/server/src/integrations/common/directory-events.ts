/** What an identity system means by its deactivations and deletions. Undoing one there gives back no more than the account. */
import type { EventBody } from '#api';

export function suspend({ principal, hold }: { principal: string; hold: string }): EventBody {
  return { type: 'principal.suspended', data: { principal, hold, revokeSessions: true } };
}

export function deleteUser(principal: string): EventBody {
  return { type: 'principal.deleted', data: { principal, keepBlocks: true } };
}

export function deleteGroup(group: string): EventBody {
  return { type: 'group.deleted', data: { group, keepBlocks: true } };
}
