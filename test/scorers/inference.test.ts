import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';

test('types flow from the dataset and the task to the scorers', () => {
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module node20 --types node'.split(' ');
  const args = [require.resolve('typescript/bin/tsc'), ...flags, join(__dirname, 'inference.fixture.ts')];
  const { stdout, status } = spawnSync(process.execPath, args, { encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});
