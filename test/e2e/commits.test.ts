import { expect, test } from '@jest/globals';
import { defineEvaluation, scorer } from '../../src';
import { numberedRows, withDeployment } from '../support/deployment';

test.each([3, 250])('each of %i rows has its output and earlier scores stored before a scorer starts', async (rows) => {
  let storedSlots;
  const counting = (name) => scorer(name, async ({ index }) => ({ score: 1, reason: `${await storedSlots(index)}` }));
  const evaluation = defineEvaluation({
    key: 'in-order',
    dataset: numberedRows(rows),
    task: () => 'x',
    scorers: ['first', 'second', 'third'].map(counting),
    scorerConcurrency: 1,
  });
  await withDeployment(evaluation, async ({ store, run, rows: read, taskQueue: id }) => {
    storedSlots = async (from) => {
      const { ref } = await store.runs.get(id);
      return (await store.results.read(ref, { from, to: from + 1 })).get(from)?.size;
    };
    await run('in-order', { id });
    const seen = (await read(id)).map(({ scores }) => scores.map(({ reason }) => reason));
    expect(seen).toEqual(Array(rows).fill(['1', '2', '3']));
  });
});

test('rows that are in progress together share their commits', async () => {
  const evaluation = defineEvaluation({
    key: 'sharing',
    dataset: numberedRows(640),
    task: () => 'x',
    scorers: [scorer('first', () => true), scorer('second', () => true)],
    concurrency: 8,
  });
  await withDeployment(evaluation, async ({ store, run }) => {
    const { runId, rows } = await run('sharing');
    const { revision: commits } = await store.claims.pass((await store.runs.get(runId)).ref);
    expect(rows.passed).toBe(640);
    // Two for each 8 rows, and a few to begin and end.
    expect(commits).toBeLessThan(2.5 * (640 / 8));
  });
});

test("a copy of a task's context, or of a scorer's arguments, has the fields that are made on demand", async () => {
  const kindsIn = (original, names) => names.map((name) => ({ ...original })[name]?.constructor.name).join();
  const evaluation = defineEvaluation({
    key: 'copies',
    dataset: numberedRows(1),
    task: (_, context) => kindsIn(context, ['signal', 'workDir', 'idempotencyKey']),
    scorers: [scorer('copy', (args) => ({ score: 1, reason: kindsIn(args, ['signal', 'workDir', 'trace']) }))],
  });
  await withDeployment(evaluation, async ({ run, rows }) => {
    expect(await rows((await run('copies')).runId)).toMatchObject([
      { output: 'AbortSignal,String,String', scores: [{ reason: 'AbortSignal,String,Object' }] },
    ]);
  });
});
