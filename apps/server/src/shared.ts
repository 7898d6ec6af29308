/** For the CLI's connectors, which read settings and log as a node does. Nothing here loads Nest. */
export { accessOf } from './kafka/access.js';
export { Condition, createLog, type Log, logWritten } from './platform/log.js';
export { readSettings, type Settings } from './settings/settings.js';
