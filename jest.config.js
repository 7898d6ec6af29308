const shared = {
  testEnvironment: 'node',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['ts-jest', { useESM: true, tsconfig: 'test/tsconfig.json' }] },
  moduleNameMapper: {
    '^#(core|store|cache|client)$': '<rootDir>/libs/$1/src/index.ts',
    '^#core/duration$': '<rootDir>/libs/core/src/duration.ts',
    '^#server$': '<rootDir>/apps/server/src/index.ts',
    '^#settings$': '<rootDir>/apps/server/src/settings/table.ts',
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
  projects: [
    suite('local', 'apps/*/test', 'libs/*/test', 'test/e2e'),
    suite('cluster', 'test/cluster'),
    suite('outside', 'test/outside'),
    suite('package', 'test/package'),
  ],
};
