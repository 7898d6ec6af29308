export type { Clock } from './clock.js';
export type { TokenOptions } from './issuer.js';
export { createTestKit, type OverridingBuilder, type TestKit, type TestKitOptions } from './kit.js';
