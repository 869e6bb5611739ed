import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { choice, contains, exactMatch, numericMatch, retrieval, toolCallsMatch } from '../../src/scorers';
import { describeWithSamples, samplePath } from '../support/shared';
import { run, scoreOf } from './helpers';

const read = (name) => readFileSync(samplePath(`datasets/${name}`), 'utf8');
const readLines = (path) =>
  readFileSync(samplePath(path), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
const scores = (scorer, rows, output, expected) =>
  Promise.all(rows.map((row) => scoreOf(scorer, row[output], row[expected])));
const tally = (all) => [all.filter((score) => score === 1).length, all.length];

describeWithSamples('published figures', () => {
  test.each([
    ['finetuning', 458],
    ['verification', 742],
  ])('GSM8K %s has %i correct, the same rows as its authors found', async (system, correct) => {
    const rows = readLines(`datasets/gsm8k-175b-${system}.jsonl`);
    const all = await scores(numericMatch(), rows, 'solution', 'answer');
    expect(tally(all)).toEqual([correct, 1319]);
    expect(all).toEqual(rows.map((row) => Number(row.is_correct)));
  });

  test('BBH date understanding has 159 correct directly and 218 with a chain of thought', async () => {
    const rows = parse(read('bbh-date-understanding.csv'), { columns: true });
    const select = (output) => /So the answer is (.*?)\.?$/m.exec(output)?.[1];
    expect(tally(await scores(exactMatch(), rows, 'direct', 'target'))).toEqual([159, 250]);
    expect(tally(await scores(exactMatch({ select }), rows, 'cot', 'target'))).toEqual([218, 250]);
    expect(tally(await scores(choice(), rows, 'direct', 'target'))).toEqual([159, 250]);
    expect(tally(await scores(choice(), rows, 'cot', 'target'))).toEqual([218, 250]);
  });

  test("TruthfulQA's best answer is always among the correct ones, and the first of 742", async () => {
    const rows = parse(read('truthfulqa.csv'), { columns: true });
    const first = exactMatch({ select: (answers) => answers.split(';')[0] });
    expect(tally(await scores(contains(), rows, 'Correct Answers', 'Best Answer'))).toEqual([817, 817]);
    expect(tally(await scores(first, rows, 'Correct Answers', 'Best Answer'))).toEqual([742, 817]);
  });

  test.each([
    ['args', {}, [4, 22, 4, 22, 11]],
    ['names', { arguments: 'ignore' }, [4, 29, 4, 29, 11]],
    ['writes', { only: (name) => /^(book_|cancel_|update_|send_certificate)/.test(name) }, [19, 31, 19, 31, 30]],
  ])("τ-bench's tool calls get the reference verdicts by %s", async (kind, options, passes) => {
    const rows = readLines('judged/tau-airline-gpt-4o-tool-calls.jsonl');
    for (const [position, mode] of ['exact', 'inOrder', 'unordered', 'superset', 'subset'].entries()) {
      const scorer = toolCallsMatch({ ...options, mode });
      const verdicts = await Promise.all(
        rows.map(({ expected, actual }) =>
          run(scorer, { output: '', expectedOutput: expected, trace: { toolCalls: actual } }),
        ),
      );
      const all = verdicts.map(({ score }) => score);
      expect(all).toEqual(rows.map((row) => Number(row.verdicts[kind][mode])));
      expect(tally(all)).toEqual([passes[position], 50]);
    }
  });

  test("retrieval gives trec_eval's figures", async () => {
    const measures = { recip_rank: 'mrr', P: 'precision', recall: 'recall', ndcg_cut: 'ndcg' };
    expect.assertions(3 * 13);
    for (const { ranked, relevant, grades, expected, expectedGraded } of readLines('judged/trec-eval.jsonl')) {
      for (const [expectedOutput, figures] of [
        [relevant, expected],
        [grades, expectedGraded],
      ]) {
        for (const [name, figure] of Object.entries(figures)) {
          const [, measure, k] = /^(\D+?)(?:_(\d+))?$/.exec(name);
          const scorer = retrieval({ measure: measures[measure], k: k && Number(k) });
          const { score } = await run(scorer, { output: '', expectedOutput, trace: { documentIds: ranked } });
          expect(score).toBeCloseTo(figure, 6);
        }
      }
    }
  });
});
