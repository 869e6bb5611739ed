import { expect, test } from '@jest/globals';
import { retrieval } from '../../src/scorers';
import { run, skipped } from './helpers';

const verdictOf = (options, expectedOutput, documentIds) =>
  run(retrieval(options), { output: '', expectedOutput, trace: { documentIds } });

test.each([
  [{ measure: 'recall' }, ['a', 'b'], ['x', 'a'], 1 / 2],
  [{ measure: 'recall', k: 1 }, ['a', 'b'], ['x', 'a'], 0],
  [{ measure: 'recall' }, ['a', 'b'], ['a', 'a'], 1 / 2],
  [{ measure: 'recall' }, [7], ['7'], 1],
  [{ measure: 'recall' }, { a: 1, b: 0 }, ['a'], 1],
  [{ measure: 'precision', k: 4 }, ['a'], ['a'], 1 / 4],
  [{ measure: 'precision' }, ['a'], [], 0],
  [{ measure: 'mrr' }, 'a', ['x', 'y', 'a'], 1 / 3],
  [{ measure: 'ndcg' }, { a: 3, b: 1 }, ['b', 'a'], (1 + 3 / Math.log2(3)) / (3 + 1 / Math.log2(3))],
])('%j of %j in %j', async (options, expected, ranked, score) => {
  expect((await verdictOf(options, expected, ranked)).score).toBeCloseTo(score, 12);
});

test('is named for its measure, and says which documents are missing or extra', async () => {
  expect(retrieval({ measure: 'mrr' }).name).toBe('mrr');
  const { reason } = await verdictOf({ measure: 'recall' }, ['a', 'b'], ['a', 'x']);
  expect(reason).toBe('Found 1 of 2 relevant among 2 retrieved. Missing: "b". Extra: "x".');
});

test('skips what it cannot measure, and refuses documents with no ids', async () => {
  expect(skipped(await verdictOf({ measure: 'recall' }, ['a'], undefined))).toBe(true);
  expect(skipped(await verdictOf({ measure: 'recall' }, [], ['a']))).toBe(true);
  const withoutIds = { output: '', expectedOutput: ['a'], trace: { documents: ['text'] } };
  await expect(run(retrieval({ measure: 'recall' }), withoutIds)).rejects.toThrow("each document's id");
});
