import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { z } from 'zod';
import { defineEvaluation, exactMatch, scorer } from '../../src';
import { deploy, numberedRows } from '../support/deployment';

const gauge = () => {
  const seen = { now: 0, most: 0 };
  const hold = async (value) => {
    seen.most = Math.max(seen.most, ++seen.now);
    await sleep(100);
    seen.now--;
    return value;
  };
  return { seen, hold };
};
const [rowGauge, scorerGauge] = [gauge(), gauge()];

let deployment;
beforeAll(async () => {
  deployment = await deploy([
    defineEvaluation({
      key: 'greet',
      params: z.object({ greeting: z.string().default('Hi'), times: z.number().default(1) }),
      dataset: ({ times }) =>
        Array.from({ length: times }, () => ({ input: '{{who}} {{other}}', variables: { who: 'Ada' } })),
      task: ({ input }, { params }) => `${params.greeting} ${input}`,
      scorers: [scorer('greeted', ({ output, params }) => output.startsWith(params.greeting))],
    }),
    defineEvaluation({ key: 'bad-row', dataset: [{ input: 'ok' }, { input: { when: new Date() } }], task: () => 'x' }),
    defineEvaluation({ key: 'no-dataset', task: ({ input }) => input, scorers: [exactMatch()] }),
    defineEvaluation({
      key: 'rows-at-once',
      dataset: numberedRows(12),
      task: () => rowGauge.hold('x'),
      concurrency: 3,
    }),
    defineEvaluation({
      key: 'scorers-at-once',
      dataset: numberedRows(1),
      task: () => ['b', 'a'],
      scorers: [
        scorer('sorts', ({ output }) => scorerGauge.hold(output.sort()[0] === 'a')),
        ...['x', 'y', 'z'].map((name) => scorer(name, ({ output }) => scorerGauge.hold(output[0] === 'b'))),
      ],
      scorerConcurrency: 2,
    }),
  ]);
});
afterAll(() => deployment.stop());

const startRaw = (...args) =>
  deployment.client.workflow.execute('runEvaluation', {
    workflowId: randomUUID(),
    taskQueue: deployment.taskQueue,
    args,
  });

test('params reach the dataset, the task and the scorers, and are recorded with the labels', async () => {
  const summary = await deployment.run('greet', {
    params: { greeting: 'Hej', times: '2' },
    labels: { branch: 'main' },
  });
  expect(summary).toMatchObject({ passed: true, labels: { branch: 'main' } });
  const rows = await deployment.rows(summary.runId);
  expect(rows.map(({ output }) => output)).toEqual(['Hej Ada {{other}}', 'Hej Ada {{other}}']);
  expect(rows[0].id).not.toBe(rows[1].id);
  expect((await deployment.store.runs.get(summary.runId)).spec.config.params).toEqual({ greeting: 'Hej', times: 2 });
});

test('a bare {"evaluation":"key"} works as from the Temporal UI, and passed rows replace the dataset', async () => {
  expect(await startRaw({ evaluation: 'greet' })).toMatchObject({ key: 'greet', passed: true });
  const rows = [
    { input: 'a', expectedOutput: 'a' },
    { input: 'b', expectedOutput: 'c' },
  ];
  expect((await startRaw({ evaluation: 'no-dataset', rows })).rows).toMatchObject({ passed: 1, failed: 1 });
});

test.each([
  [[], 'InvalidInput', '{"evaluation":"my-key"}'],
  [['greet'], 'InvalidInput', 'expected object'],
  [[{ evaluation: 'greet', parms: {} }], 'InvalidInput', '"parms"'],
  [[{ evaluation: 'greet', labels: { n: 1 } }], 'InvalidInput', 'labels.n'],
  [[{ evaluation: 'nope' }], 'UnknownKey', 'It has: greet, bad-row'],
  [[{ evaluation: 'greet', params: { times: 'many' } }], 'InvalidInput', 'times'],
  [[{ evaluation: 'greet', params: { greting: 'Yo' } }], 'InvalidInput', 'It takes: greeting, times'],
  [[{ evaluation: 'greet', rows: [] }], 'InvalidDataset', 'no rows'],
  [[{ evaluation: 'no-dataset' }], 'InvalidDataset', 'has no dataset'],
])('the input %j fails the workflow with %s', async (args, type, words) => {
  await expect(startRaw(...args)).rejects.toMatchObject({ cause: { type, message: expect.stringContaining(words) } });
});

test('a bad row is refused, and the record has its cause and no rows', async () => {
  await expect(deployment.run('bad-row', { id: 'bad' })).rejects.toThrow(/row 2.*input\.when is a Date/);
  expect(await deployment.store.runs.find('bad')).toMatchObject({
    status: 'failed',
    total: 0,
    failure: { type: 'InvalidDataset' },
  });
});

test('the client refuses rows that would change on their way through JSON', async () => {
  await expect(deployment.evals.start('no-dataset', { rows: [{ input: NaN }] })).rejects.toThrow(/row 1.*NaN/);
});

test('rows and scorers keep to their concurrency, and a scorer cannot change what another sees', async () => {
  const [, scored] = await Promise.all([deployment.run('rows-at-once'), deployment.run('scorers-at-once')]);
  expect([rowGauge.seen.most, scorerGauge.seen.most, scored.passed]).toEqual([3, 2, true]);
});
