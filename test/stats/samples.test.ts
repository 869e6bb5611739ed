import { expect, test } from '@jest/globals';
import { fromFile } from '../../src/datasets/from-file';
import { readRows } from '../../src/datasets/read-rows';
import { ScoreDistribution } from '../../src/stats/interval';
import { describeWithSamples, samplePath } from '../support/shared';
import { comparePaired } from './compare-paired';

async function score(file, columns, isCorrect) {
  const context = { baseDir: samplePath('datasets'), signal: new AbortController().signal };
  const scores = [];
  for await (const row of readRows(fromFile(file, columns), context)) scores.push(Number(isCorrect(row)));
  return scores;
}
const gsm8k = (system) => score(`gsm8k-175b-${system}.jsonl`, { input: 'question' }, (row) => row.metadata.is_correct);
const bbh = (answerOf) =>
  score(
    'bbh-date-understanding.csv',
    { expectedOutput: 'target' },
    (row) => answerOf(row.metadata) === row.expectedOutput,
  );
const runs = {
  finetuning: () => gsm8k('finetuning'),
  verification: () => gsm8k('verification'),
  direct: () => bbh(({ direct }) => direct.trim()),
  cot: () => bbh(({ cot }) => /So the answer is (.*?)\.?$/m.exec(cot)?.[1]),
};
const sixPlaces = (...values) => values.map((value) => Number(value.toFixed(6)));

describeWithSamples('the figures of the sample datasets', () => {
  test.each([
    ['finetuning', 1319, [0.347233, 0.013114, 0.322017, 0.373336]],
    ['verification', 1319, [0.562547, 0.013664, 0.535633, 0.589099]],
    ['direct', 250, [0.636, 0.030492, 0.574716, 0.693167]],
    ['cot', 250, [0.872, 0.021172, 0.824888, 0.907853]],
  ])('mean, standard error and interval of %s', async (run, count, figures) => {
    const scores = new ScoreDistribution();
    for (const value of await runs[run]()) scores.add(value);
    expect(scores.count).toBe(count);
    expect(sixPlaces(scores.mean, scores.standardError, ...scores.ci95())).toEqual(figures);
  });

  test.each([
    ['finetuning', 'verification', [0.215315, 0.186508, 0.244122], 360, 76, 2.89139e-45],
    ['direct', 'cot', [0.236, 0.17232, 0.29968], 69, 10, 5.5447e-12],
  ])('%s against %s', async (base, candidate, figures, higher, lower, p) => {
    const result = comparePaired(await runs[base](), await runs[candidate]());
    expect(result).toMatchObject({ test: 'mcnemar', higher, lower });
    expect(sixPlaces(result.delta, ...result.ci95)).toEqual(figures);
    expect(Number(result.p.toPrecision(6))).toBe(p);
  });
});
