import { readFileSync } from 'node:fs';

const { imports } = JSON.parse(readFileSync(new URL('package.json', import.meta.url), 'utf8'));

const sourceOf = (built) => built.replace(/^\.(.*?)\/dist(?:\/esm)?(.*)\.js$/, '<rootDir>$1/src$2.ts');

const shared = {
  testEnvironment: '<rootDir>/test/support/jest/environment.js',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': '<rootDir>/test/support/jest/transform.js' },
  moduleNameMapper: {
    ...Object.fromEntries(Object.entries(imports).map(([name, built]) => [`^${name}$`, sourceOf(built)])),
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  modulePathIgnorePatterns: ['<rootDir>/(apps|libs)/[^/]+/dist/'],
};

const suite = (displayName, ...testMatch) => ({
  ...shared,
  displayName,
  testMatch: testMatch.map((folder) => `<rootDir>/${folder}/**/*.test.ts`),
});

export default {
  testTimeout: 60_000,
  testSequencer: '<rootDir>/test/support/jest/sequencer.js',
  projects: [
    suite('local', 'apps/*/test', 'libs/*/test', 'test/e2e'),
    suite('cluster', 'test/cluster'),
    suite('outside', 'test/outside'),
    suite('package', 'test/package'),
  ],
};
