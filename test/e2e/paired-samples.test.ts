import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { compare, defineEvaluation, evaluate, exactMatch, fromFile, numericMatch } from '../../src';
import { comparisonText } from '../support/renderings';
import { tempFolder } from '../support/folders';
import { describeWithSamples, samplePath } from '../support/shared';

process.env.TEMPORAL_ADDRESS = process.env.EVALS_TEST_TEMPORAL_ADDRESS;
const store = join(tempFolder(), 'evals.db');

function replay(file, columns, scorer, answerOf) {
  const dataset = fromFile(samplePath(`datasets/${file}`), { id: 'id', ...columns });
  const task = ({ metadata }) => answerOf(metadata);
  return evaluate(defineEvaluation({ key: 'replay', dataset, task, scorers: [scorer] }), { store });
}

describeWithSamples('the paired figures that SciPy gives', () => {
  test('GSM8K, from finetuning to verification, as bundles', async () => {
    const [base, candidate] = await Promise.all(
      ['finetuning', 'verification'].map(async (system) => {
        const columns = { input: 'question', expectedOutput: 'answer' };
        const result = await replay(`gsm8k-175b-${system}.jsonl`, columns, numericMatch(), ({ solution }) => solution);
        return (await result.persist(tempFolder(), { dashboard: false })).outputDir;
      }),
    );
    expect(comparisonText(await compare(base, candidate))).toMatch(
      /\+0\.215 +\+0\.187 to \+0\.244 +360 +76 +McNemar +2\.89139e-45 +improved/,
    );
  });

  test('BBH, from direct to chain of thought, as results', async () => {
    const bbh = (answerOf) =>
      replay('bbh-date-understanding.csv', { input: 'input', expectedOutput: 'target' }, exactMatch(), answerOf);
    const [base, candidate] = await Promise.all([
      bbh(({ direct }) => direct.trim()),
      bbh(({ cot }) => /So the answer is (.*?)\.?$/m.exec(cot)?.[1] ?? ''),
    ]);
    expect(comparisonText(await compare(base, candidate))).toMatch(
      /\+0\.236 +\+0\.172 to \+0\.3 +69 +10 +McNemar +5\.5447e-12 +improved/,
    );
  });
});
