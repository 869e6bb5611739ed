import { expect, test } from '@jest/globals';
import { defineEvaluation, evaluate, exactMatch, latency, scorer } from '../../src';
import { findFlips } from '../../src/analysis/flipped-rows';
import { inRandomOrder } from '../../src/datasets/random-order';
import { openRescoreSource } from '../../src/engine/loading/rescore';
import { readerOf } from '../../src/runs/reader';
import { rowsPassedText } from '../../src/runs/verdict';
import { withDeployment } from '../support/deployment';
import { tempFolder } from '../support/folders';

const sorted = (total) => Array.from({ length: total }, (_, n) => ({ id: `r${n}`, input: n, expectedOutput: 'right' }));

/** Its dataset is sorted, with the wrong answers first. */
function evaluation(total, wrong, options = {}, minPassRate = 0.8) {
  const calls = [];
  const state = { wrong };
  const task = ({ input }) => (calls.push(input), input < state.wrong ? 'wrong' : 'right');
  const scorers = [exactMatch(minPassRate === null ? {} : { minPassRate })];
  return {
    calls,
    state,
    definition: defineEvaluation({ key: 'early', dataset: sorted(total), task, scorers, ...options }),
  };
}

const newStore = () => `${tempFolder()}/evals.db`;

test.each([
  ['a row each', 150],
  ['batches', 600],
])('passes early, is no baseline, and is finished by a retry with no call repeated: %s', async (_kind, total) => {
  const { definition, calls } = evaluation(total, total / 50, { stopEarly: true });
  await withDeployment(definition, async ({ evals }) => {
    const handle = await evals.start('early');
    const stopped = await handle.result();
    expect(stopped).toMatchObject({ status: 'completed', passed: true, stoppedEarly: { alpha: 0.05 } });
    expect(calls.length).toBeLessThanOrEqual(stopped.stoppedEarly.rows + 40);
    expect(stopped.rows.pending).toBe(total - calls.length);
    expect(stopped.rows.pending).toBeGreaterThan(total / 3);
    expect(stopped.scorers[0]).toMatchObject({ ci95: null, passRate: stopped.rows.passed / calls.length });

    for (const baseline of ['@latest', handle.runId]) {
      const refused = await (
        await evals.start('early', { baseline, minPaired: 0.01 })
      )
        .result()
        .catch((error) => error);
      expect(refused.failure?.type ?? refused.type).toBe(baseline === '@latest' ? 'RunNotFound' : 'NotComparable');
    }

    const whole = await (await evals.retry(handle.runId)).result();
    expect(whole).toMatchObject({ passed: true, rows: { pending: 0, failed: total / 50 } });
    expect(whole.stoppedEarly).toBeUndefined();
    expect(whole.scorers[0].ci95).toHaveLength(2);
    expect(calls).toHaveLength(total);
  });
});

test('fails early, with the scorer and the rows at fault', async () => {
  const result = await evaluate(evaluation(600, 300).definition, { stopEarly: true, alpha: 0.01, store: newStore() });
  expect(result).toMatchObject({
    status: 'completed',
    passed: false,
    stoppedEarly: { alpha: 0.01, outcome: 'missed' },
  });
  expect(result.rows.pending).toBeGreaterThan(450);
  expect(() => result.assertPassed()).toThrow(/exact-match is under minPassRate 0.8[^]*output: wrong/);
});

test('stops for a regression, and otherwise compares all rows at half of alpha', async () => {
  const { definition, state } = evaluation(300, 30, { trials: 2 }, null);
  const store = newStore();
  await evaluate(definition, { store, id: 'early-base' });
  const same = await evaluate(definition, { store, baseline: 'early-base', stopEarly: true });
  expect(same.summary).toMatchObject({ passed: true, rows: { pending: 0 }, comparison: { alpha: 0.025 } });
  expect(same.notStoppedEarly).toMatch(/regression/);

  state.wrong = 200;
  const worse = await evaluate(definition, { store, baseline: 'early-base', stopEarly: true });
  expect(worse).toMatchObject({ passed: false, stoppedEarly: { outcome: 'regressed', scorer: 'exact-match' } });
  expect(worse.rows.pending).toBeGreaterThan(450);
});

test('takes a raised threshold for no regression', async () => {
  const withThreshold = (threshold) =>
    evaluation(30, 0, { scorers: [scorer('half', () => 0.6, { threshold })] }).definition;
  const store = newStore();
  await evaluate(withThreshold(0.5), { store, id: 'early-base' });
  const same = await evaluate(withThreshold(0.8), { store, baseline: 'early-base', stopEarly: true });
  expect(same.summary).toMatchObject({ passed: true, rows: { pending: 0 } });
});

test('the rows that a stop left are no flips, no failures in a list, and no errors of a rescore', async () => {
  const { definition } = evaluation(60, 60, { concurrency: 1 }, null);
  const store = newStore();
  const stopped = await evaluate(definition, { store, id: 'stopped', stopEarly: true });
  const { pending } = stopped.summary.rows;
  expect(pending).toBeGreaterThan(0);
  expect(rowsPassedText(stopped.summary)).toBe(`0 of ${60 - pending}`);
  expect((await findFlips(readerOf(stopped), readerOf(await evaluate(definition, { store })))).worse).toEqual([]);
  const bundle = `${tempFolder()}/bundle`;
  await stopped.persist(bundle);
  await expect(openRescoreSource({ bundle }, definition, {})).rejects.toThrow('retry stopped');
});

test('goes on while a metric has a gate, and says so', async () => {
  const scorers = [exactMatch({ minPassRate: 0.5 }), latency({ maxP95: 60_000 })];
  const result = await evaluate(evaluation(40, 0, { scorers }).definition, { stopEarly: true, store: newStore() });
  expect(result.summary).toMatchObject({
    passed: true,
    rows: { pending: 0 },
    notStoppedEarly: expect.stringContaining('latency'),
  });
});

test('a sample is the start of the same order, and a baseline only for the same sample', async () => {
  const { definition, calls } = evaluation(400, 200, { concurrency: 1 }, 0.1);
  const store = newStore();
  await evaluate(definition, { store, sample: 20, id: 'early-sample' });
  const first = calls.splice(0);
  expect(first).toHaveLength(20);
  expect(first.filter((n) => n >= 200).length).toBeGreaterThan(3);

  const again = await evaluate(definition, { store, sample: 20, baseline: '@latest' });
  expect(again.comparison.base.runId).toBe('early-sample');
  await expect(evaluate(definition, { store, baseline: '@latest' })).rejects.toMatchObject({ type: 'RunNotFound' });
  await expect(evaluate(definition, { store, id: 'early-sample', sample: 30 })).rejects.toThrow('needs a new id');

  calls.length = 0;
  await evaluate(definition, { store, stopEarly: true });
  expect(calls.slice(0, 3)).toEqual(first.slice(0, 3));
});

test('refuses to stop a run whose rows are in the order of its dataset, or a matrix', async () => {
  const { definition } = evaluation(3, 0);
  const store = newStore();
  await evaluate(definition, { store, id: 'early-plain' });
  await expect(evaluate(definition, { store, id: 'early-plain', stopEarly: true })).rejects.toThrow('random order');
  await expect(evaluate(definition, { store, stopEarly: true, matrix: { a: [1, 2] } })).rejects.toThrow('--sample');
});

test('the order does not depend on how the dataset is sorted, nor on the rows that are added', async () => {
  async function ids(rows) {
    const found = [];
    for await (const { id, index } of inRandomOrder(rows)) found[index] = id;
    return found;
  }
  const order = await ids(sorted(50));
  expect(order).not.toEqual(sorted(50).map(({ id }) => id));
  expect((await ids(sorted(80).reverse())).filter((id) => order.includes(id))).toEqual(order);
});
