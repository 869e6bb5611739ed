import { expect, test } from '@jest/globals';
import { pairwise } from '../../src';
import { ENGINE } from '../../src/models/engine-link';
import { skip } from '../../src/scorers/scorer';
import { run, skipped } from './helpers';

const model = { provider: 'test', model: 'judge', generate: () => Promise.reject(new Error('It was asked.')) };
const better = pairwise('better', { model, rubric: 'It is kind.', select: ({ note }) => note });
const beside = (found, output) => run(better, { output, [ENGINE]: { baselineOutput: async () => found } });

test('an output that lacks the selected part loses only to a baseline that has it', async () => {
  expect(await beside({ output: { note: 'Thanks.' } }, {})).toMatchObject({ score: 0 });
  expect(skipped(await beside({ output: {} }, {}))).toBe(true);
  expect(skipped(await beside(skip('The baseline has no row with this id.'), {}))).toBe(true);
});
