import { statements } from './migration.js';

export const endSubtrees = statements(() => []);
