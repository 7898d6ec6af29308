export { createEngine } from './engine.js';
export { createService } from './service.js';
