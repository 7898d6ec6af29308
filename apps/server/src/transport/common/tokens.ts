/** Nest injects by class, and these are interfaces. */
export const SETTINGS_TOKEN = Symbol('settings');
export const LOG = Symbol('log');
export const METRICS = Symbol('metrics');
