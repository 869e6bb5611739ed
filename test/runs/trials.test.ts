import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { compare } from '../../src';
import { compareRuns } from '../../src/analysis/compare-runs';
import { comparisonText } from '../support/renderings';
import { seededRandom } from '../support/random';
import { describeWithSamples, samplePath } from '../support/shared';
import { storedRun } from '../support/stored-runs';

const near = (...values) => values.map((value) => expect.closeTo(value, 6));

describeWithSamples('τ-bench, 50 airline tasks in 4 trials', () => {
  function runOf(...trials) {
    const [, ...lines] = readFileSync(samplePath('judged/tau-airline-gpt-4o-rewards.csv'), 'utf8').trim().split('\n');
    const kept = lines.map((line) => line.split(',').map(Number)).filter(([, trial]) => trials.includes(trial));
    const rewards = kept.sort(([a], [b]) => a - b).map(([, , reward]) => reward);
    return storedRun(rewards, { trials: trials.length });
  }

  test('has its published pass^k, and an interval over tasks', async () => {
    expect((await runOf(0, 1, 2, 3)).summary).toMatchObject({
      flaky: 26,
      scorers: [
        {
          passAll: near(0.42, 0.273333, 0.22, 0.2),
          passAt: near(0.42, 0.566667, 0.66, 0.72),
          ci95: near(0.323033, 0.523562),
        },
      ],
    });
  });

  test('does not differ from itself', async () => {
    const [{ test, delta, ci95, p, verdict }] = (await compare(await runOf(0, 1), await runOf(2, 3))).scorers;
    expect([test, verdict, delta, ...ci95, p]).toEqual([
      'sign-flip',
      'unchanged',
      ...near(-0.02, -0.110602, 0.070602, 0.825439),
    ]);
  });
});

test('an error and a pending trial do not pass, and a skipped one does not count', async () => {
  const { summary } = await storedRun([1, 'error', 'skipped', 1, 'pending', 'skipped', 1, 1, 'skipped'], { trials: 3 });
  expect(summary.scorers[0]).toMatchObject({
    passAt: [...near(2 / 3, 1), null],
    passAll: [...near(2 / 3, 1 / 3), null],
  });
});

test('pass@k never falls as k grows: there is none for a k that some row has too few scored trials for', async () => {
  const { summary } = await storedRun(['skipped', 'skipped', 'skipped', 1, 1, 0, 0, 0], { trials: 4 });
  expect(summary.scorers[0]).toMatchObject({ passAt: [0.625, null, null, null], passAll: [0.625, null, null, null] });
});

test('runs with different numbers of trials are compared on as many as both have', async () => {
  const comparison = await compare(await storedRun([1, 0, 1]), await storedRun([0, 0, 1, 1, 1, 1], { trials: 2 }));
  expect(comparison).toMatchObject({ paired: 3, flipped: { worse: 1, better: 1 }, scorers: [{ pairs: 3, delta: 0 }] });
  expect(comparisonText(comparison)).toContain('takes the first of each');
});

test('one system with 1 trial against itself with 10 regresses at most as often as alpha', async () => {
  const random = seededRandom(7);
  const [one, ten] = [await storedRun(Array(20).fill(1)), await storedRun(Array(200).fill(1), { trials: 10 })];
  async function drawnAnew(run) {
    const heads = [];
    for await (const head of run.heads()) heads.push(head);
    return () => ({
      ...run,
      async *heads() {
        yield* heads.map((head) => ({ ...head, scores: [{ status: 'scored', score: +(random() < 0.95) }] }));
      },
    });
  }
  const [base, candidate] = [await drawnAnew(one), await drawnAnew(ten)];
  let [alarms, moved] = [0, 0];
  for (let draw = 0; draw < 200; draw++) {
    const [{ verdict, worse }] = (await compareRuns(base(), candidate())).comparison.scorers;
    alarms += +(verdict === 'regressed');
    moved += worse;
  }
  expect(moved).toBeGreaterThan(100);
  expect(alarms).toBeLessThanOrEqual(10);
});

test.each([
  [{ maxMean: 25, maxP95: 38.5 }, [10, 20, 30, 40], true],
  [{ maxMean: 24.9 }, [10, 20, 30, 40], false],
  [{ maxP95: 38.4 }, [10, 20, 30, 40], false],
  [{ maxP95: 99 }, ['skipped'], false],
  [{ maxP95: 99 }, [10, 'skipped'], true],
  [{ maxP95: 99 }, [10, 'error'], false],
  [{}, ['skipped'], true],
])('a metric with %j and the values %j passes: %j', async (gates, values, passed) => {
  const rows = values.map((value) => ({ scores: [1, value] }));
  const { summary } = await storedRun(rows, { scorers: [{}, { name: 'size', kind: 'metric', ...gates }] });
  expect(summary.passed).toBe(passed);
});

test.each([
  ['is still to come', [{ scores: [1] }], false],
  ['threw, with a cause too rare to be listed', [{ scores: [1, 'error'] }, ...commonErrors(20)], false],
  ['has no output to measure', commonErrors(1), true],
])('a gated metric must measure every output: one that %s', async (_, others, passed) => {
  const scorers = [{ minPassRate: 0 }, { name: 'size', kind: 'metric', maxMean: 99 }];
  const { summary } = await storedRun([{ scores: [1, 10] }, ...others], { scorers });
  expect([summary.rows.pending, summary.passed]).toEqual([0, passed]);
});

function commonErrors(causes) {
  return Array.from({ length: causes * 2 }, (_, row) => ({ error: 'No.', cause: `E${row % causes}` }));
}
