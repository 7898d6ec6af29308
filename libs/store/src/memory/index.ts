export { MemoryFacts } from './facts.js';
export { MemoryStore } from './memory-store.js';
