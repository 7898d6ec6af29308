import { ALL } from '#api';

/** Stands for each principal whom no fact names. No real id is empty. */
export const ANYONE = '';

// A key is its namespace and an id. No namespace has a colon, so any id is unambiguous.
export type PrincipalKey = `principal:${string}`;
export type GroupKey = `group:${string}`;
export type SubjectKey = PrincipalKey | GroupKey;
export type ResourceKey = `resource:${string}`;
export type RunKey = `run:${string}`;
export type RoleKey = `role:${string}`;
export type SourceKey = `source:${string}`;

/** Names a record: the facts that are loaded, cached and evicted together. */
export type RecordKey = SubjectKey | ResourceKey | RunKey | RoleKey | SourceKey | 'policy' | 'keyring';

export const principalKey = (id: string): PrincipalKey => `principal:${id}`;
export const groupKey = (id: string): GroupKey => `group:${id}`;
export const resourceKey = (id: string): ResourceKey => `resource:${id}`;
export const runKey = (id: string): RunKey => `run:${id}`;
export const roleKey = (name: string): RoleKey => `role:${name}`;
export const sourceKey = (name: string): SourceKey => `source:${name}`;

export const EVERYONE = groupKey(ALL);
export const EVERYTHING = resourceKey(ALL);

export const isGroupKey = (key: string): key is GroupKey => key.startsWith('group:');
export const isPrincipalKey = (key: string): key is PrincipalKey => key.startsWith('principal:');
export const isResourceKey = (key: string): key is ResourceKey => key.startsWith('resource:');
export const isRoleKey = (key: string): key is RoleKey => key.startsWith('role:');
export const isRunKey = (key: string): key is RunKey => key.startsWith('run:');
export const isSubjectKey = (key: string): key is SubjectKey => isPrincipalKey(key) || isGroupKey(key);

export const idOf = (key: string): string => key.slice(key.indexOf(':') + 1);
