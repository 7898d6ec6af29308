// Loaded into a node with --import. Prints a line to standard error for each call of a lifecycle hook.
import 'reflect-metadata';
import { Health } from '../../apps/server/dist/ops/health.js';

const HOOKS = ['onModuleInit', 'onApplicationBootstrap', 'onModuleDestroy', 'onApplicationShutdown'];

for (const hook of HOOKS) Health.prototype[hook] = () => console.error(hook);
