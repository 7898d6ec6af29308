import type { Properties } from './requests.js';

/** A `Date`, or an RFC 3339 time such as `2027-01-31T09:00:00Z`. */
export type Time = string | Date;

export type Subject = { principal: string; group?: never } | { group: string; principal?: never };

export type Member = { principal: string; subgroup?: never } | { subgroup: string; principal?: never };

/** The `data` of each event type. */
export interface EventData {
  /** A later grant replaces the expiry, also with none. */
  'role.granted': Subject & { role: string; resource: string; expiresAt?: Time };
  'role.revoked': Subject & { role: string; resource: string };
  /** Revokes the subject's every other role on the resource and, unless `revokeOnly`, grants this one. */
  'role.changed': Subject & { role: string; resource: string; expiresAt?: Time; revokeOnly?: boolean };
  /** A customer's role, made of the policy's verbs and roles. With `under`, it counts only on and below that. */
  'role.defined': { role: string; verbs: readonly string[]; includes?: readonly string[]; under?: string };
  /** Ends the role's grants too: on and below `under`, or everywhere. It spares a role of the policy's, unless `force`. */
  'role.deleted': { role: string; under?: string; force?: boolean };
  /** The name's grants so far count for no customer's role. A policy that drops a role sends this itself. */
  'role.released': { role: string };
  /** The grant is of the role that is defined `under` that resource. Sayso notes this itself, and exports restate it. */
  'role.confined': Subject & { role: string; resource: string; under: string };
  'member.added': Member & { group: string; expiresAt?: Time };
  /** With `keepBlocks`, here and in a deletion, what was blocked stays blocked. */
  'member.removed': Member & { group: string; keepBlocks?: boolean };
  'group.deleted': { group: string; keepBlocks?: boolean };
  /** An omitted field stays as it is, and `parent: null` detaches. */
  'resource.upserted': {
    resource: string;
    type: string;
    parent?: string | null;
    inherit?: boolean;
    properties?: Properties;
  };
  /** Moves any resource, with all below it. */
  'workspace.migrated': {
    workspace: string;
    to: string;
    directGrants?: 'keep' | 'revoke' | 'revoke-subtree';
  };
  'resource.deleted': { resource: string };
  /** Ends everyone's grants on the resource itself. */
  'grants.revoked': { resource: string };
  /** No grant from above reaches the resource until its parent is set again. Blocks still do. */
  'inheritance.revoked': { resource: string };
  /** Ends the subject's grants on the resource and below it. */
  'access.revoked': Subject & { resource: string };
  'access.blocked': Subject & { resource: string };
  'access.unblocked': Subject & { resource: string };
  'principal.upserted': { principal: string; properties: Properties };
  /** `hold` names the suspension, so that several senders can each keep their own. */
  'principal.suspended': { principal: string; hold?: string; revokeSessions?: boolean };
  /** Lifts that hold, or without one every suspension. */
  'principal.reinstated': { principal: string; hold?: string };
  'principal.deleted': { principal: string; keepBlocks?: boolean };
  'sessions.revoked': { principal: string };
  'run.stopped': { run: string };
  /** A listing of the source from before the event's time is refused. A sync records this itself. */
  'source.synced': { source: string };
}

export type EventType = keyof EventData;

export interface Envelope {
  specversion?: '1.0';
  /** An event that has both `source` and `id` is applied once, however often it is sent. */
  id?: string;
  source?: string;
  /** For each fact, the latest time wins. */
  time?: Time;
  /** Makes it a row of this import, which gives back nothing that was taken otherwise. */
  importid?: string;
  /** It is a line of an export, and keeps its place in time. */
  restored?: boolean;
}

/** A CloudEvent, of which only `type` and `data` are required. */
export type SaysoEvent<Type extends EventType = EventType> = {
  [Each in Type]: Envelope & { type: Each; data: EventData[Each] };
}[Type];
