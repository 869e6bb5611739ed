import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { contains, exactMatch, numericMatch } from '../../src/scorers';
import { describeWithSamples, samplePath } from '../support/shared';
import { scoreOf } from './helpers';

const read = (name) => readFileSync(samplePath(`datasets/${name}`), 'utf8');
const scores = (scorer, rows, output, expected) =>
  Promise.all(rows.map((row) => scoreOf(scorer, row[output], row[expected])));
const tally = (all) => [all.filter((score) => score === 1).length, all.length];

describeWithSamples('published figures', () => {
  test.each([
    ['finetuning', 458],
    ['verification', 742],
  ])('GSM8K %s has %i correct, the same rows as its authors found', async (system, correct) => {
    const rows = read(`gsm8k-175b-${system}.jsonl`)
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    const all = await scores(numericMatch(), rows, 'solution', 'answer');
    expect(tally(all)).toEqual([correct, 1319]);
    expect(all).toEqual(rows.map((row) => Number(row.is_correct)));
  });

  test('BBH date understanding has 159 correct directly and 218 with a chain of thought', async () => {
    const rows = parse(read('bbh-date-understanding.csv'), { columns: true });
    const select = (output) => /So the answer is (.*?)\.?$/m.exec(output)?.[1];
    expect(tally(await scores(exactMatch(), rows, 'direct', 'target'))).toEqual([159, 250]);
    expect(tally(await scores(exactMatch({ select }), rows, 'cot', 'target'))).toEqual([218, 250]);
  });

  test("TruthfulQA's best answer is always among the correct ones, and the first of 742", async () => {
    const rows = parse(read('truthfulqa.csv'), { columns: true });
    const first = exactMatch({ select: (answers) => answers.split(';')[0] });
    expect(tally(await scores(contains(), rows, 'Correct Answers', 'Best Answer'))).toEqual([817, 817]);
    expect(tally(await scores(first, rows, 'Correct Answers', 'Best Answer'))).toEqual([742, 817]);
  });
});
