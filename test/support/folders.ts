import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';

/** An empty folder, deleted when all tests have run. */
export const tempFolder = () => mkdtempSync(join(process.env.EVALS_TEST_FOLDER, 'case-'));
