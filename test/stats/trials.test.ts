import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { percentiles } from '../../src/stats/percentiles';
import { meanOf, PassChances, TrialDistribution } from '../../src/stats/trials';
import { seededRandom } from '../support/random';
import { comparePaired } from './compare-paired';

function distributionOf(rows) {
  const distribution = new TrialDistribution();
  for (const row of rows) distribution.addRow(row);
  return distribution;
}

const subsetsOf = (items, size) =>
  size === 0
    ? [[]]
    : items.flatMap((item, at) => subsetsOf(items.slice(at + 1), size - 1).map((rest) => [item, ...rest]));

test('pass@k and pass^k are the shares of all subsets of k trials', () => {
  const row = fc.array(fc.boolean(), { minLength: 1, maxLength: 6 });
  const check = (rows, k) => {
    const chances = new PassChances();
    for (const trials of rows) chances.add(trials.length, trials.filter(Boolean).length);
    const share = (method) =>
      rows.length === 0 || rows.some((trials) => trials.length < k)
        ? null
        : expect.closeTo(
            meanOf(rows.map((trials) => meanOf(subsetsOf(trials, k).map((some) => +some[method](Boolean))))),
            12,
          );
    expect([chances.anyOf(k), chances.allOf(k)]).toEqual([share('some'), share('every')]);
  };
  fc.assert(fc.property(fc.array(row), fc.integer({ min: 1, max: 6 }), check), { seed: 3, numRuns: 200 });
});

describe('the interval over trials', () => {
  const singles = (ones, zeros) => [...Array(ones).fill([1]), ...Array(zeros).fill([0])];

  test.each([
    ['copies of rows add nothing', singles(6, 4).map(([score]) => [score, score, score]), singles(6, 4)],
    ['rows that all pass count once', Array(10).fill([1, 1, 1]), singles(10, 0)],
    ['rows that are all alike count every trial', Array(10).fill([1, 0]), singles(10, 10)],
  ])('%s', (_name, rows, same) => {
    expect(distributionOf(rows).ci95('score')).toEqual(
      distributionOf(same)
        .ci95('score')
        .map((end) => expect.closeTo(end, 12)),
    );
  });

  test('graded scores take t over the means of rows, also when those are 0 or 1', () => {
    const graded = distributionOf([
      [0.2, 0.4],
      [0.5, 0.5],
      [0.3, 0.5],
    ]);
    expect(graded.ci95('score')).toEqual([expect.closeTo(0.151586, 5), expect.closeTo(0.648414, 5)]);
    expect([distributionOf([]).ci95('score'), distributionOf([[0.2, 0.4]]).ci95('score')]).toEqual([null, null]);
  });

  test('covers the true rate about 95% of the time', () => {
    const random = seededRandom(1);
    const draws = Array.from({ length: 3000 }, () => {
      // Rows that are mostly easy or hard, with a mean chance of 0.5.
      const chances = Array.from({ length: 50 }, () => Math.sin((random() * Math.PI) / 2) ** 2);
      const [low, high] = distributionOf(chances.map((chance) => [0, 1, 2, 3].map(() => +(random() < chance)))).ci95(
        'score',
      );
      return +(low <= 0.5 && high >= 0.5);
    });
    expect(meanOf(draws)).toBeGreaterThan(0.94);
    expect(meanOf(draws)).toBeLessThan(0.965);
  });
});

test.each([
  { rows: 30, chance: 0.5, trials: 3 },
  { rows: 8, chance: 0.9, trials: 5 },
])('a model against itself regresses at most as often as alpha allows: %j', ({ rows, chance, trials }) => {
  const random = seededRandom(2);
  const run = (length) =>
    Array.from({ length: rows }, () => meanOf(Array.from({ length }, () => +(random() < chance))));
  const alarms = Array.from({ length: 1000 }, () => {
    const { p, delta } = comparePaired(run(trials), run(trials));
    return +(p <= 0.05 && delta < 0);
  });
  expect(meanOf(alarms)).toBeLessThanOrEqual(0.05);
});

test('rows that all fall alike are significant only when there are enough of them', () => {
  const pOf = (rows) => comparePaired(Array(rows).fill(1), Array(rows).fill(0.5)).p;
  expect([1, 2, 6].map(pOf)).toEqual([1, 0.5, expect.closeTo(0.03125, 9)]);
});

test('percentiles are interpolated between the nearest values', () => {
  expect(percentiles([40, 10, 100, 20], [0, 0.5, 0.95, 1])).toEqual([10, 30, expect.closeTo(91, 10), 100]);
  expect([percentiles([7], [0.95]), percentiles([], [0.5])]).toEqual([[7], [null]]);
});
