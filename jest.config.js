const common = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testEnvironment: '<rootDir>/test/support/environment.js',
  setupFiles: ['<rootDir>/test/support/load-once.ts'],
  // Each use of a global is slow in Jest's sandbox, unless it is named here.
  sandboxInjectedGlobals: ['Array', 'JSON', 'Math', 'Number', 'Object', 'String'],
  transformIgnorePatterns: ['/node_modules/', '/dist/'],
  transform: {
    '\\.tsx?$': [
      '@swc/jest',
      { jsc: { target: 'es2022', transform: { react: { runtime: 'automatic', importSource: 'hono/jsx' } } } },
    ],
  },
};

/** Tests that need Temporal, a database server, a browser or another process: these folders, and `*.e2e.test.ts`. */
const endToEnd = ['/test/(e2e|cli|web|store|backends|package|upgrade)/', '\\.e2e\\.test\\.ts$'];

/** @type {import('jest').Config} */
module.exports = {
  // Only a guard against hangs: the longest tests take two minutes on slow, busy cores.
  testTimeout: 300_000,
  // More than the cores, because the long tests mostly wait for timeouts.
  maxWorkers: 4,
  testSequencer: '<rootDir>/test/support/sequencer.js',
  globalSetup: '<rootDir>/test/support/make-folder.ts',
  projects: [
    { ...common, displayName: 'unit', testPathIgnorePatterns: endToEnd },
    {
      ...common,
      displayName: 'e2e',
      testMatch: undefined,
      testRegex: endToEnd.map((pattern) => `^(?=.*${pattern}).*\\.test\\.ts$`),
      globalSetup: '<rootDir>/test/support/start-servers.ts',
    },
  ],
  globalTeardown: '<rootDir>/test/support/global-teardown.ts',
};
