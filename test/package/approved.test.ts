import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { approvedFiles } from '../../scripts/approved-files';

test.each(Object.keys(approvedFiles))('%s is current; if the change is meant, run "npm run approve"', (file) => {
  expect(approvedFiles[file]()).toBe(readFileSync(join(__dirname, '../..', file), 'utf8'));
});
