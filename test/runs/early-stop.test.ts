import { describe, expect, it } from '@jest/globals';
import { certaintyText, newEarlyStop, noteDraws } from '../../src/runs/early-stop';
import { coinEvidence, gateEvidence } from '../../src/stats/sequential';
import { seededRandom } from '../support/random';

const gate = (name, minPassRate) => ({ name, kind: 'scorer', version: '1', threshold: 1, minPassRate });
const times = (count, value) => Array(count).fill(value);

function shuffled(items, random) {
  const result = [...items];
  for (let last = result.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    [result[last], result[other]] = [result[other], result[last]];
  }
  return result;
}

/** Each row is a list of trials, and each trial has a draw for each scorer. */
function play(rows, plan) {
  const trials = rows[0].length;
  const stop = newEarlyStop({ total: rows.length * trials, trials, alpha: 0.05, ...plan });
  for (let index = 0; index < stop.total && stop.settled === undefined; index++)
    noteDraws(stop, index, rows[Math.floor(index / trials)][index % trials]);
  return stop.settled;
}

const rowsOf = (counts) => Object.entries(counts).flatMap(([status, count]) => times(count, [[[status]]]));

function simulate(rows, plan, runs, seed) {
  const random = seededRandom(seed);
  const ends = Array.from({ length: runs }, () => play(shuffled(rows, random), plan));
  return {
    meanRows: ends.reduce((sum, end) => sum + (end?.rows ?? rows.length), 0) / runs,
    share: (outcome) => ends.filter((end) => end?.outcome === outcome).length / runs,
  };
}

describe('the tests', () => {
  it('equal their definitions', () => {
    // 3 passes in 4 draws from 10 rows of which 6 pass: C(6,3)·C(4,1) / C(10,4).
    expect(gateEvidence(3, 4, 10, 6)).toBeCloseTo((5 * 20 * 4) / 210, 8);
    expect(gateEvidence(7, 7, 10, 6)).toBe(0);
    expect(coinEvidence(8, 8)).toBeCloseTo(9 / 256, 8);
  });
});

describe('a gate of 0.8 on 1,000 rows', () => {
  it.each([
    [500, 18, 0.002],
    [700, 133, 0.002],
    [780, 736, 0.002],
    [800, 967, 0.027],
    [850, 367, 0.006],
    [900, 122, 0.001],
  ])('of which %i pass is settled after about %i', (passed, meanRows, wrong) => {
    const runs = 300;
    const result = simulate(rowsOf({ passed, failed: 1000 - passed }), { scorers: [gate('a', 0.8)] }, runs, passed);
    expect(Math.abs(result.meanRows / meanRows - 1)).toBeLessThan(0.15);
    expect(result.share(passed >= 800 ? 'missed' : 'passed')).toBeLessThan(wrong + 3 * Math.sqrt(wrong / runs));
  });
});

describe('at the edge of two gates, with skips, errors and trials', () => {
  const trial = (a, b) => [[a], [b]];
  /** 120 rows of 3 trials. Both scorers skip 60 trials, so that 240 passes just meet a gate of 0.8. */
  const dataset = (last) => [
    ...times(10, times(3, trial('skipped', 'skipped'))),
    ...times(30, [trial('passed', 'passed'), trial('skipped', 'skipped'), trial('passed', 'passed')]),
    ...times(10, times(3, trial('failed', 'passed'))),
    ...times(10, times(3, trial('passed', 'failed'))),
    ...times(20, [trial('passed', 'failed'), trial('failed', 'passed'), trial('passed', 'passed')]),
    ...times(10, [trial('error', 'error'), trial('passed', 'passed'), trial('passed', 'passed')]),
    ...times(29, times(3, trial('passed', 'passed'))),
    [trial('passed', 'passed'), trial('passed', 'passed'), trial(last, 'passed')],
  ];
  const plan = { scorers: [gate('a', 0.8), gate('b', 0.8)] };

  it('fails a passing run with a chance under alpha', () => {
    const { share } = simulate(dataset('passed'), plan, 400, 1);
    expect(share('missed')).toBeLessThan(0.05);
    expect(share('passed')).toBeGreaterThan(0.95);
  });

  it('passes a failing run with a chance under alpha', () => {
    expect(simulate(dataset('failed'), plan, 400, 2).share('passed')).toBeLessThan(0.05);
  });
});

describe('an early stop', () => {
  it('fails the default gate at the first failure, with certainty, and never passes it early', () => {
    const plan = { scorers: [gate('a')] };
    expect(play(rowsOf({ passed: 3, failed: 97 }), plan)).toMatchObject({ rows: 4, alpha: 0, outcome: 'missed' });
    expect(play(rowsOf({ passed: 100 }), plan)).toMatchObject({ rows: 100, alpha: 0, outcome: 'passed' });
  });

  it('takes an error for neither a pass nor a failure', () => {
    expect(play(rowsOf({ error: 200 }), { scorers: [gate('a', 0.8)] })).toBeUndefined();
  });

  it('does not pass a scorer that skipped every row', () => {
    expect(play(rowsOf({ skipped: 50 }), { scorers: [gate('a', 0)] })).toBeUndefined();
  });

  it('needs every gate to pass, and one to fail', () => {
    const plan = { scorers: [gate('a', 0.5), gate('b', 0.5)] };
    const alternating = Array.from({ length: 200 }, (_, row) => [[['passed'], [row % 2 ? 'passed' : 'failed']]]);
    expect(play(alternating, plan)).toMatchObject({ rows: 200, outcome: 'passed' });
    expect(play(times(200, [[['passed'], ['failed']]]), plan)).toMatchObject({ rows: 9, scorer: 'b' });
  });

  it('waits for a gap in the order to close', () => {
    const stop = newEarlyStop({ total: 1000, trials: 1, alpha: 0.05, scorers: [gate('a', 0.5)] });
    for (let index = 1; index < 100; index++) noteDraws(stop, index, [['passed']]);
    expect(stop.settled).toBeUndefined();
    noteDraws(stop, 0, [['passed']]);
    expect(stop.settled).toMatchObject({ rows: 8, outcome: 'passed' });
    expect(certaintyText(stop.settled, { rows: { total: 1000 } })).toBe(
      'on 8 of 1,000 rows; wrong with a chance of at most 5%',
    );
  });

  it('counts a trial once, however often it is reported', () => {
    const stop = newEarlyStop({ total: 10, trials: 1, alpha: 0.05, scorers: [gate('a', 0.8)] });
    for (const index of [0, 0, 0, 5, 5, 5]) noteDraws(stop, index, [['failed']]);
    expect(stop.settled).toBeUndefined();
  });

  it('takes back a pass that the rows in flight disprove', () => {
    const stop = newEarlyStop({ total: 30, trials: 1, alpha: 0.05, scorers: [gate('a', 0.5)] });
    const outcomes = Array.from({ length: 26 }, (_, index) => {
      noteDraws(stop, index, [[index < 9 ? 'passed' : 'failed']]);
      return stop.settled?.outcome;
    });
    expect([outcomes[8], outcomes[25]]).toEqual(['passed', 'missed']);
  });

  it.each([
    [{ scorers: [gate('a', 0.5), { name: 'latency', kind: 'metric', maxP95: 100 }] }, /latency/],
    [{ scorers: [gate('a', 0.5)], compared: ['a'] }, /regression/],
    [{ scorers: [gate('a', 0.5)], minPersistedRatio: 0.9 }, /minPersistedRatio/],
  ])('does not pass while something has no rule, and says what', (plan, reason) => {
    expect(play(rowsOf({ passed: 100 }), plan)).toBeUndefined();
    expect(newEarlyStop({ total: 100, trials: 1, alpha: 0.05, ...plan }).needsEveryRow).toMatch(reason);
  });
});

describe('against a baseline', () => {
  const plan = { scorers: [gate('a')], compared: ['a'] };
  const flips = (worse, better, same) => [
    ...times(worse, [[['failed', true]]]),
    ...times(better, [[['passed', false]]]),
    ...times(same, [[['failed', false]]]),
  ];

  it('stops at 9 of 9 worse rows, since the final test keeps half of alpha', () => {
    expect(play(flips(100, 0, 0), plan)).toMatchObject({ rows: 9, outcome: 'regressed' });
  });

  it.each([
    [250, 61],
    [150, 169],
  ])('stops %i worse and 50 better rows of 1,000 after about %i, with an alpha of 0.05 to itself', (worse, rows) => {
    const { meanRows } = simulate(flips(worse, 50, 950 - worse), { ...plan, alpha: 0.1 }, 300, worse);
    expect(Math.abs(meanRows / rows - 1)).toBeLessThan(0.15);
  });

  it('finds a regression where there is none with a chance under its share of alpha', () => {
    expect(simulate(flips(100, 100, 0), plan, 400, 3).share('regressed')).toBeLessThan(0.025);
  });
});

it("a pairwise judge's own gate takes every row, and is no gate of 1", () => {
  const judge = { ...gate('better'), kind: 'judge', against: 'expectedOutput' };
  expect(play(rowsOf({ failed: 1, passed: 99 }), { scorers: [judge] })).toBeUndefined();
  expect(play(rowsOf({ passed: 100 }), { scorers: [judge] })).toBeUndefined();
  expect(play(rowsOf({ passed: 100 }), { scorers: [{ ...judge, minPassRate: 0.5 }] })).toMatchObject({
    outcome: 'passed',
  });
});
