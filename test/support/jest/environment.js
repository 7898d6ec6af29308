import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

/** No test replaces these. Fake timers replace `Date`, so it is not among them. */
const BUILT_INS =
  `Array ArrayBuffer BigInt Boolean Buffer Error Function JSON Map Math Number Object Promise Reflect
  RegExp Set String Symbol TypeError Uint8Array WeakMap WeakSet isFinite isNaN parseFloat parseInt`.split(
    /\s+/,
  );

/** In Jest's context, each read of a global calls into C++ and a proxy. A script's constant is found first, and inlined. */
export default class Environment extends TestEnvironment {
  constructor(...args) {
    super(...args);
    runInContext(`const { ${BUILT_INS.join(', ')} } = globalThis;`, this.context);
  }
}
