import { expect, test } from '@jest/globals';
import { compareWithBaseline } from '../../src/analysis/compare-runs';
import { applyRun } from '../../src/analysis/run-alerts';
import { NO_ALERTS } from '../../src/publish/alert';
import { alertName } from '../../src/publish/alert-wording';
import { gateOnBaseline } from '../../src/runs/verdict';
import { seededRandom } from '../support/random';
import { repeated, storedRun } from '../support/stored-runs';

/** Takes stored runs through the rules as a schedule does. Each call gives the verdict and what was told. */
function schedule(scorers) {
  const runs = new Map();
  let state = NO_ALERTS;
  return async function night(rows, { startedAt = runs.size, ...options } = {}) {
    const run = await storedRun(rows, { scorers, ...options });
    runs.set(run.name, run);
    const base = runs.get(state.baseline);
    const outcome = base && run.summary.status === 'completed' && (await compareWithBaseline(base, run, {})).outcome;
    const summary = outcome ? gateOnBaseline(run.summary, run.config, outcome) : run.summary;
    const findings = { startedAt, summary, ownSummary: run.summary, movesBaseline: true };
    const applied = applyRun(state, findings);
    state = applied.state;
    // The step may be run again.
    expect(applyRun(state, findings).changes).toEqual([]);
    const told = applied.changes.map(({ change, alert }) => `${change} ${alertName(alert)}`);
    return { summary, told, open: state.active.map(alertName), isBaseline: state.baseline === run.name };
  };
}

const rowsOf = (...groups) => repeated(...groups.map(([count, ...scores]) => [count, { scores }]));
const TWO = [
  { name: 'right', minPassRate: 0.5 },
  { name: 'polite', minPassRate: 0.5 },
];

test('a dead judge is told as failing, beside a real regression, and ends no alert about its scores', async () => {
  const night = schedule(TWO);
  await night(rowsOf([20, 1, 1]));
  expect((await night(rowsOf([12, 1, 1], [8, 1, 0]))).told).toEqual(['raised regressed (polite)']);
  expect(await night(rowsOf([12, 1, 'error'], [8, 0, 'error']))).toMatchObject({
    told: ['raised regressed (right)', 'raised failing'],
    open: expect.arrayContaining(['regressed (polite)']),
  });
  expect((await night(rowsOf([20, 1, 1]))).open).toEqual([]);
});

test('a few errors do not hide a fall', async () => {
  const night = schedule([TWO[0]]);
  await night(rowsOf([20, 1]));
  expect((await night(rowsOf([2, 'error'], [12, 0], [6, 1]))).told).toEqual([
    'raised breached (right)',
    'raised regressed (right)',
  ]);
});

test('a run that improves one scorer and regresses another is no baseline, nor is one full of errors', async () => {
  const night = schedule(TWO);
  expect(await night(rowsOf([14, 1, 1], [6, 'error', 1]))).toMatchObject({
    summary: { passed: true },
    isBaseline: false,
  });
  expect((await night(rowsOf([10, 1, 1], [10, 0, 1]))).isBaseline).toBe(true);
  expect(await night(rowsOf([10, 1, 1], [10, 1, 0]))).toMatchObject({
    isBaseline: false,
    open: ['regressed (polite)'],
  });
  expect((await night(rowsOf([20, 1, 1]))).isBaseline).toBe(true);
});

test('a changed scorer is told once, and its regression goes with the old baseline', async () => {
  const night = schedule([TWO[0]]);
  await night(rowsOf([20, 1]));
  await night(rowsOf([12, 1], [8, 0]));
  const scorers = [{ ...TWO[0], version: '2' }];
  expect(await night(rowsOf([12, 1], [8, 0]), { scorers })).toMatchObject({
    told: ['raised failing (baseline)'],
    open: ['failing (baseline)'],
    isBaseline: true,
  });
  expect((await night(rowsOf([12, 1], [8, 0]), { scorers })).told).toEqual(['recovered failing (baseline)']);
});

test("a metric's gate raises an alert, and an older run changes nothing", async () => {
  const night = schedule([{ name: 'cost', kind: 'metric', maxMean: 2 }]);
  expect((await night(rowsOf([3, 5]), { startedAt: 10 })).told).toEqual(['raised breached (cost)']);
  expect(await night(rowsOf([3, 1]), { startedAt: 9 })).toMatchObject({ told: [], isBaseline: false });
  expect((await night(rowsOf([3, 1]), { startedAt: 11 })).told).toEqual(['recovered breached (cost)']);
});

test.each([1, 2, 3])('over random nights, a run that does not pass leaves an alert open (seed %i)', async (seed) => {
  const random = seededRandom(seed);
  const pick = (...choices) => choices[Math.floor(random() * choices.length)];
  const night = schedule([{ name: 'right', minPassRate: 0.3 }, { name: 'polite' }]);
  const heard = new Set();
  let changes = 0;
  for (let count = 0; count < 30; count++) {
    const scoring = () => {
      const [rate, other, share] = [pick(0.2, 0.6, 1, 1), pick('error', 'skipped'), pick(0, 0, 0, 0.1, 1)];
      return () => (random() < share ? other : Number(random() < rate));
    };
    const scores = [scoring(), scoring()];
    const rows = Array.from({ length: pick(20, 20, 20, 30) }, () => ({ scores: scores.map((score) => score()) }));
    const { summary, told, open, isBaseline } = await night(rows, { status: random() < 0.1 ? 'failed' : 'completed' });

    if (!summary.passed) expect(open).not.toEqual([]);
    if (isBaseline) expect(summary.comparison?.passed).not.toBe(false);
    for (const [, change, name] of told.map((event) => /^(\w+) (.*)/.exec(event))) {
      expect(heard.has(name)).toBe(change === 'recovered');
      if (!heard.delete(name)) heard.add(name);
      changes++;
    }
    if (summary.notComparable === undefined) expect([...heard].sort()).toEqual(open.sort());
    else for (const name of heard) if (!open.includes(name)) heard.delete(name);
  }
  expect(changes).toBeGreaterThan(10);
});
