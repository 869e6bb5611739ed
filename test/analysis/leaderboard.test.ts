import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { compareEach, compareRuns } from '../../src/analysis/compare-runs';
import { rankRuns } from '../../src/analysis/leaderboard';
import { shortenNames } from '../../src/analysis/leaderboard/names';
import { oneLine } from '../../src/text/text';
import { leaderboardText } from '../../src/cli/text/leaderboard';
import { linearScale, priceScale } from '../../src/report/html/leaderboard/scales';
import { leaderboardSection, markdown } from '../../src/report/markdown';
import { SCRIPT } from '../support/hostile-text';
import { repeated, storedRun } from '../support/stored-runs';

/** A run of 30 rows that fails the first few. */
const failing = (wrong, model, row = {}) =>
  storedRun(repeated([wrong, { scores: [0], ...row }], [30 - wrong, { scores: [1], ...row }]), {
    params: { model, n: 1 },
  });

const placesOf = ({ lines }, scorer = 0) => lines.map(({ figures }) => figures[scorer].place);

test("Holm's correction covers all pairs, and not only those with the best", async () => {
  const runs = [await failing(7, 'a'), await failing(0, 'b'), await failing(20, 'c'), await failing(3, 'd')];
  // McNemar's p is 2 / 2ⁿ for n rows that differ one way. Three of the six pairs differ more than a and b.
  const board = await rankRuns(runs, { alpha: 0.04 });
  expect(board.lines.map(({ name }) => name)).toEqual(['model=a', 'model=b', 'model=c', 'model=d']);
  expect(board.lines.map(({ figures }) => figures[0].adjustedP)).toEqual(
    [(3 * 2) / 2 ** 7, undefined, (6 * 2) / 2 ** 20, 0.25].map((p) => p && expect.closeTo(p, 9)),
  );
  expect(placesOf(board)).toEqual(['tied', 'best', 'behind', 'tied']);
  expect(placesOf(await rankRuns(runs))).toEqual(['behind', 'best', 'behind', 'tied']);
  expect(board.lines.map(({ figures: [{ mean, ci95 }] }) => ({ mean, ci95 }))).toMatchObject(
    runs.map(({ summary: { scorers } }) => ({ mean: scorers[0].mean, ci95: scorers[0].ci95 })),
  );
});

test('errors count as 0, and a run that cannot be compared fairly has no place', async () => {
  const board = await rankRuns([
    await storedRun(repeated([15, 1], [15, { error: 'No.' }])),
    await failing(3, 'a'),
    await storedRun(repeated([10, 1], [20, 'pending']), { status: 'cancelled' }),
    await storedRun(repeated([5, 1])),
    await storedRun(repeated([30, { error: 'Wrong key.' }]), { status: 'failed' }),
  ]);
  expect(board.lines.map(({ figures, unranked }) => [figures[0].mean, figures[0].place ?? unranked])).toEqual([
    [0.5, 'behind'],
    [0.9, 'best'],
    [null, 'it is unfinished, with 20 of 30 rows pending'],
    [1, 'it has only 5 of the 30 rows'],
    [0, 'every row is an error'],
  ]);
  expect(board.rows.choose(0).counts).toEqual({ split: 18, failed: 0, passed: 12, open: 0 });
});

test('rows pair by id and count once with their trials, and a metric goes by its direction', async () => {
  const scorers = [
    { name: 'words', kind: 'metric', direction: 'lower' },
    {},
    { name: 'calls', kind: 'metric', direction: 'neutral' },
  ];
  const rows = (score, words) =>
    Array.from({ length: 12 }, (_, row) => ({ id: `r${row}`, scores: [words + row, row < 6 ? 1 : score, row] }));
  const twice = rows(0, 5).flatMap((row) => [row, row]);
  const runs = [await storedRun(twice, { scorers, trials: 2 }), await storedRun(rows(1, 9).reverse(), { scorers })];
  const board = await rankRuns(runs);
  expect(board.scorers.map(({ name }) => name)).toEqual(['right', 'words', 'calls']);
  expect([0, 1, 2].map((scorer) => placesOf(board, scorer))).toEqual([
    ['behind', 'best'],
    ['best', 'behind'],
    [undefined, undefined],
  ]);
  const [, { adjustedP, ci95 }] = (await compareRuns(runs[1], runs[0])).comparison.scorers;
  expect(board.lines[0].figures[0]).toMatchObject({
    adjustedP,
    mostBehind: -ci95[0],
    ci95: runs[0].summary.scorers[1].ci95,
  });

  const { counts, rows: chosen } = board.rows.choose(7);
  expect(counts).toMatchObject({ split: 6, passed: 6 });
  expect(chosen.map(({ place }) => place)).toEqual([0, 6, 7, 8, 9, 10, 11]);
});

test('the table has cost and p95 latency with no metric, names the bargain, and keeps names as text', async () => {
  const slow = Array.from({ length: 30 }, (_, row) => ({ scores: [1], cost: 0.004, latencyMs: 100 * (row + 1) }));
  const board = await rankRuns([
    await storedRun(slow, { params: { model: 'large', n: 1 } }),
    await failing(2, 'small', { cost: 0.001 }),
    await failing(20, `${SCRIPT}\u001b|`),
  ]);
  const text = leaderboardText(board);
  expect(text).toMatch(
    /^model=large +★ 1 \(0\.886 to 1\) +\$4\.00 +2\.8[56] s +0\nmodel=small +≈ 0\.933 .* \$1\.00 +20 ms +0\n.* 0\.333 .* – +20 ms +0$/m,
  );
  expect(text).toContain('"model=small" costs 75% less than the best, and may score up to 0.161 lower.');
  const lines = markdown([leaderboardSection(board)])
    .split('\n')
    .filter((line) => line.startsWith('|'));
  expect(lines.map((line) => line.split('|').length)).toEqual(Array(5).fill(7));
  expect(lines.join('')).not.toContain('<script');
});

test.each([
  ['of equals', [0.004, 0.001, 0.002], [0, 0, 0], 'Of those, "model=b" is the cheapest, at $1.00 per 1,000.'],
  ['that is the best too', [0.001, 0.004], [0, 1], 'the best. "model=a" is the cheapest, at $1.00 per 1,000.'],
  ['among the best, not the tied', [0.004, 0.001, 0.002], [0, 0, 1], '"model=b" is the cheapest'],
  ['whose cost is known', [undefined, 0.002, 0.001], [0, 0, 0], '"model=c" is the cheapest of those with a known cost'],
  ['never one that is behind', [0.004, 0.002, 0.001], [0, 0, 25], '"model=b" is the cheapest'],
])('the cheapest is named: %s', async (_, costs, wrong, text) => {
  const runs = [];
  for (const [at, cost] of costs.entries()) runs.push(await failing(wrong[at], 'abc'[at], { cost }));
  expect(leaderboardText(await rankRuns(runs))).toContain(text);
});

test('of runs that cost the same, none is the cheapest', async () => {
  const runs = [await failing(0, 'a', { cost: 0.001 }), await failing(0, 'b', { cost: 0.001 })];
  expect(leaderboardText(await rankRuns(runs))).not.toMatch(/cheapest|less than/);
});

test('long names are cut to what differs', async () => {
  const [start, end] = ['You answer questions about orders. ', 'Never guess. '].map((text) => text.repeat(9));
  const runs = [];
  for (const tone of ['formal', 'casual'])
    for (const model of ['small', 'large'])
      runs.push(await storedRun([1], { params: { prompt: `${start}Be ${tone}. ${end}`, model } }));
  const lines = leaderboardText(await rankRuns(runs))
    .split('\n')
    .filter((line) => line.startsWith('prompt='));
  expect(lines.map((line) => /(formal|casual).*(small|large)/.exec(line)?.slice(1).join(' '))).toEqual([
    'formal small',
    'formal large',
    'casual small',
    'casual large',
  ]);
});

test('no two names are cut to the same text', () => {
  const name = fc.array(fc.constantFrom('a'.repeat(40), 'b', ' ', '\n', '😀', '😁')).map((parts) => parts.join(''));
  const check = (names) => {
    const short = shortenNames(names).map((one) => oneLine(one));
    expect(new Set(short).size).toBe(names.length);
    expect(short.every((one) => one.isWellFormed())).toBe(true);
  };
  fc.assert(fc.property(fc.array(name), check), { seed: 3, numRuns: 300 });
});

test('so few rows that nothing can be significant are said to be too few', async () => {
  const run = (rows, score) => storedRun(repeated([rows, score]));
  expect(leaderboardText(await rankRuns([await run(5, 1), await run(5, 0)]))).toContain('too few rows');
  expect(leaderboardText(await rankRuns([await run(6, 1), await run(6, 0)]))).not.toContain('too few rows');
});

test('candidates are corrected together, which never lets one pass for want of rows', async () => {
  const [base, worse] = [await failing(0), await failing(6)];
  expect((await compareRuns(base, worse)).comparison.passed).toBe(false);
  expect(await compareEach(base, [worse, await failing(1)])).toMatchObject([
    { passed: true, scorers: [{ p: expect.closeTo(1 / 32, 9), adjustedP: expect.closeTo(1 / 16, 9) }] },
    { passed: true, scorers: [{ adjustedP: 1 }] },
  ]);

  const [right, wrong] = [await storedRun(repeated([6, 1])), await storedRun(repeated([6, 0]))];
  expect((await compareEach(right, [wrong, right])).map(({ passed }) => passed)).toEqual([false, true]);
});

test.each([[[1, 1]], [[0, 0]], [[0, 3]], [[0.446, 0.974]], [[0.00001, 40]], [[2e-6, 1.7e-5]]])(
  'the scales of a chart hold %j',
  (values) => {
    for (const { shareOf, ticks } of [linearScale(values), priceScale(values)]) {
      expect(ticks.length).toBeGreaterThan(1);
      for (const value of [...values, ...ticks]) expect(Math.abs(shareOf(value) - 0.5)).toBeLessThanOrEqual(0.5 + 1e-9);
    }
  },
);

test('a run that an edited scorer scored is not ranked', async () => {
  const scoredBy = (hash, score) =>
    storedRun(repeated([10, score]), { spec: { provenance: { fingerprints: { 'scorer right': hash } } } });
  const { lines } = await rankRuns([await scoredBy('a', 0), await scoredBy('b', 1)]);
  expect(lines.map(({ unranked }) => unranked)).toEqual([undefined, 'another function scored "right" in it']);
});

test('skipping the hard rows does not make a run the best', async () => {
  const runs = [await storedRun(repeated([20, 1], [10, 0.5])), await storedRun(repeated([20, 1], [10, 'skipped']))];
  expect((await rankRuns(runs)).lines.map(({ figures }) => figures[0].place)).toEqual(['best', 'behind']);
});
