import { jest } from '@jest/globals';

/**
 * Jest loads each module anew for each test file, and these take seconds. So a worker loads them once, outside the
 * sandbox, where they see neither fake timers nor a test's changes to `process.env`.
 */
const LARGE_LIBRARIES = [
  '@e965/xlsx',
  '@pydantic/genai-prices',
  '@temporalio/activity',
  '@temporalio/client',
  '@temporalio/common',
  '@temporalio/testing',
  '@temporalio/worker',
  '@temporalio/workflow',
  'kysely',
  'playwright-core',
  'protobufjs',
  'undici',
  'zod',
];

for (const name of LARGE_LIBRARIES) jest.doMock(name, () => globalThis.requireOutside(name));
