import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { defineEvaluation, evaluate, exactMatch, fromFile } from '../../src';
import { numberedRows } from '../support/deployment';
import { tempFolder } from '../support/folders';
import { collect } from '../support/wait';

const store = join(tempFolder(), 'evals.db');
const shout = defineEvaluation({
  key: 'shout',
  dataset: fromFile('fixtures/words.csv', { input: 'word', expectedOutput: 'loud' }),
  task: ({ input }) => input.toUpperCase(),
  scorers: [exactMatch({ minPassRate: 0.5 })],
});

test('evaluate() runs on an embedded server, with a path relative to this file', async () => {
  const result = await evaluate(shout, { store });
  expect(result.summary).toMatchObject({ status: 'completed', passed: true, rows: { total: 2, passed: 1 } });
  expect(result.rows.total).toBe(2);
  expect(JSON.parse(JSON.stringify(result)).rows).toEqual(result.summary.rows);
  expect((await collect(result.rows())).map(({ output, status }) => [output, status])).toEqual([
    ['HELLO', 'passed'],
    ['007', 'failed'],
  ]);
});

test('it rejects for a bad passed row, a signal cancels it, and its id continues it', async () => {
  process.env.TEMPORAL_ADDRESS = process.env.EVALS_TEST_TEMPORAL_ADDRESS;
  await expect(evaluate(shout, { store, rows: [{ input: 1n }] })).rejects.toMatchObject({ type: 'InvalidDataset' });

  const stop = new AbortController();
  const task = ({ index }) => (index === 0 ? 'done' : new Promise(() => stop.abort()));
  const stuck = defineEvaluation({ key: 'stuck', dataset: numberedRows(3), task, concurrency: 1 });
  const { summary } = await evaluate(stuck, { store, signal: stop.signal });
  expect(summary).toMatchObject({ status: 'cancelled', passed: false, rows: { passed: 1, pending: 2 } });

  const again = await evaluate({ ...stuck, task: () => 'done' }, { store, id: summary.runId });
  expect(again.summary.passed).toBe(true);
  expect(again.continued).toBe(true);
});
