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
  result.assertPassed();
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
  const { summary, assertPassed } = await evaluate(stuck, { store, signal: stop.signal });
  expect(summary).toMatchObject({ status: 'cancelled', passed: false, rows: { passed: 1, pending: 2 } });
  expect(assertPassed).toThrow('did not pass. Cancelled.');

  const again = await evaluate({ ...stuck, task: () => 'done' }, { store, id: summary.runId, allowChanged: true });
  expect(again.summary.passed).toBe(true);
  expect(again.continued).toBe(true);
});

test('assertPassed names the rows at fault: those that failed, or against a baseline those that got worse', async () => {
  process.env.TEMPORAL_ADDRESS = process.env.EVALS_TEST_TEMPORAL_ADDRESS;
  const answering = (answer) =>
    defineEvaluation({ key: 'answers', dataset: numberedRows(30), task: answer, scorers: [exactMatch()] });
  const messageOf = ({ assertPassed }) =>
    Promise.resolve()
      .then(assertPassed)
      .catch(({ message }) => message);

  const baseline = await evaluate(
    answering(({ index }) => (index === 1 ? JSON.parse('{') : index < 12 ? 'wrong' : `a${index}`)),
    { store },
  );
  const failed = await messageOf(baseline);
  expect(failed).toContain('Row r0\n  input: q0\n  output: wrong\n  expected: a0\n  exact-match: 0');
  expect(failed).toMatch(/Row r1\n.*\n.*\n {2}error: .*JSON/);
  expect(failed.match(/^Row /gm)).toHaveLength(10);
  expect(failed).toContain(`show ${baseline.runId} --rows`);

  const worse = await evaluate(
    answering(({ index }) => (index < 20 ? 'wrong' : `a${index}`)),
    { store, baseline },
  );
  expect((await messageOf(worse)).match(/(?<=^Row r)\d+/gm).map(Number)).toEqual([12, 13, 14, 15, 16, 17, 18, 19]);
});
