import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { z } from 'zod';
import { defineEvaluation, exactMatch, scorer, skip } from '../../src';
import { answerTo, deploy, numberedRows, QUICK_RETRY } from '../support/deployment';

const failWith = (status) => {
  throw Object.assign(new Error('no'), { status });
};
const calls = { halt: 0, wideHalt: 0 };
let keyWorks = false;
const spend = ({ input }, { record }) => (record({ usage: { inputTokens: 7, outputTokens: 3 } }), answerTo(input));
const common = { scorers: [exactMatch()], retry: QUICK_RETRY };

let deployment;
beforeAll(async () => {
  deployment = await deploy(
    [
      { key: 'all-fail', dataset: numberedRows(3), task: ({ index }) => failWith(index === 0 ? 422 : 400) },
      {
        key: 'one-skipped',
        dataset: numberedRows(3),
        task: ({ index }) => (index === 0 ? 'x' : failWith(400)),
        scorers: [scorer('evidence', () => skip('No documents.'))],
      },
      {
        key: 'ratio',
        params: z.object({ good: z.number() }),
        dataset: numberedRows(4),
        task: ({ index, input }, { params }) => (index < params.good ? answerTo(input) : failWith(400)),
        minPersistedRatio: 0.5,
      },
      { key: 'wrong', dataset: numberedRows(2), task: () => 'wrong' },
      {
        key: 'no-scorers',
        dataset: numberedRows(2),
        task: ({ index }) => (index === 0 ? 'x' : undefined),
        scorers: [],
      },
      {
        key: 'halt',
        dataset: numberedRows(12),
        task: ({ index, input }) => (calls.halt++, index < 2 || keyWorks ? answerTo(input) : failWith(401)),
        concurrency: 1,
        haltAfter: 3,
      },
      {
        key: 'wide-halt',
        dataset: numberedRows(1000),
        task: () => (calls.wideHalt++, failWith(403)),
        concurrency: 4,
        haltAfter: 10,
      },
      {
        key: 'own-faults',
        dataset: numberedRows(6),
        task: ({ index }) => (index < 5 ? failWith(400) : 'x'),
        concurrency: 1,
        haltAfter: 2,
      },
      { key: 'budget', dataset: numberedRows(5), task: spend, concurrency: 1, tokenBudget: 25 },
      { key: 'wide-budget', dataset: numberedRows(1000), task: spend, concurrency: 8, tokenBudget: 3000 },
    ].map((options) => defineEvaluation({ ...common, ...options })),
  );
});
afterAll(() => deployment.stop());

describe('the guard', () => {
  test('fails the workflow when every row fails, and gives the causes with their counts', async () => {
    const { runId, status, failure } = await deployment.run('all-fail');
    expect([status, failure.type]).toEqual(['failed', 'NoRowsPersisted']);
    expect(failure.message).toMatch(/2 × HTTP 400 in the task, 1 × HTTP 422.*reset this workflow/);
    await expect(deployment.client.workflow.getHandle(runId).result()).rejects.toMatchObject({
      cause: { type: 'NoRowsPersisted' },
    });
    expect((await deployment.store.runs.get(runId)).status).toBe('failed');
  });

  test('does not count a skipped row as persisted', async () => {
    const { rows, failure } = await deployment.run('one-skipped');
    expect(rows).toMatchObject({ skipped: 1, error: 2, persisted: 0 });
    expect(failure).toMatchObject({ type: 'NoRowsPersisted', message: expect.stringContaining('1 × skipped') });
  });

  test.each([
    [1, 'TooFewRowsPersisted'],
    [2, undefined],
    [3, undefined],
  ])('with %i of 4 rows persisted and a ratio of 0.5 gives %s', async (good, type) => {
    expect((await deployment.run('ratio', { params: { good } })).failure?.type).toBe(type);
  });

  test('lets a run complete that only misses its gate', async () => {
    expect(await deployment.run('wrong')).toMatchObject({
      status: 'completed',
      passed: false,
      rows: { failed: 2, persisted: 2 },
    });
  });

  test('counts outputs when there are no scorers', async () => {
    expect(await deployment.run('no-scorers')).toMatchObject({
      passed: false,
      rows: { passed: 1, error: 1, persisted: 1 },
    });
  });
});

describe('halting', () => {
  test('stops after haltAfter rows with a shared cause, and a retry goes on from there', async () => {
    const halted = await deployment.run('halt');
    expect(halted.failure).toMatchObject({ type: 'RunHalted', message: expect.stringContaining('HTTP 401') });
    expect([halted.rows, calls.halt]).toMatchObject([{ passed: 2, error: 3, pending: 7 }, 5]);

    keyWorks = true;
    const retried = await (await deployment.evals.retry(halted.runId)).result();
    expect([retried.passed, retried.failure, calls.halt]).toEqual([true, undefined, 15]);
  });

  test("stops spans too, and leaves the verdict to the guard's failure", async () => {
    const { failure, rows } = await deployment.run('wide-halt');
    expect(failure).toMatchObject({ type: 'NoRowsPersisted', message: expect.stringContaining('halted') });
    expect(calls.wideHalt).toBeLessThan(10 + 4);
    expect(rows).toMatchObject({ error: calls.wideHalt, pending: 1000 - calls.wideHalt });
  });

  test("does not stop for faults that are each row's own", async () => {
    expect((await deployment.run('own-faults')).rows).toMatchObject({ error: 5, pending: 0 });
  });

  test('gives each pass its own tokenBudget', async () => {
    const first = await deployment.run('budget');
    expect(first).toMatchObject({ failure: { type: 'RunHalted' }, rows: { passed: 3, pending: 2 } });
    const second = await deployment.run('budget', { id: first.runId });
    expect(second).toMatchObject({ passed: true, usage: { inputTokens: 35, outputTokens: 15 } });
  });

  test('overshoots a tokenBudget by at most the rows in progress', async () => {
    const { rows } = await deployment.run('wide-budget');
    expect(rows.passed).toBeGreaterThanOrEqual(300);
    expect(rows.passed).toBeLessThanOrEqual(300 + 8);
  });
});
