import { expect, test } from '@jest/globals';
import { flipsText } from '../../src/cli/watch/flips-text';
import { storedRun } from '../support/stored-runs';

test('flips are found across a changed scorer, and an error counts as failing', async () => {
  const earlier = await storedRun([1, 0, 1, 0, 0, { id: 'gone', scores: [1] }]);
  const later = await storedRun([{ scores: [0], reason: 'Rude' }, 1, { error: 'Too long' }, 'error', 'skipped'], {
    scorers: [{ version: '2' }],
  });
  expect((await flipsText(earlier, later)).split('\n')).toEqual([
    'Since the last run',
    '  1 row removed',
    '  1 row flipped to passing: r1',
    '  2 rows flipped to failing: r0, r2',
    '    r0  right: 0 (Rude)',
    '    r2  Too long',
  ]);
});

test('runs with no row in common have no flips', async () => {
  const text = await flipsText(await storedRun([1, 1]), await storedRun([{ id: 'new', scores: [0] }]));
  expect(text).toBe('Since the last run\n  1 row added\n  2 rows removed\n  No row flipped');
});
