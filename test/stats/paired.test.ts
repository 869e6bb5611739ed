import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { seededRandom } from '../support/random';
import { comparePaired } from './compare-paired';

const seeded = { seed: 20, numRuns: 150 };
const repeat = (count, value) => new Array(count).fill(value);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const fromZero = (differences) => comparePaired(repeat(differences.length, 0), differences);
const flips = (higher, lower, same = 0) =>
  comparePaired(
    repeat(higher, 0).concat(repeat(lower + same, 1)),
    repeat(higher, 1).concat(repeat(lower, 0), repeat(same, 1)),
  );
const pairsOf = (value, maxLength) =>
  fc
    .array(fc.tuple(value, value), { maxLength, size: 'max' })
    .map((pairs) => [0, 1].map((at) => pairs.map((p) => p[at])));

/** Tries every choice of signs. */
function signFlipP(differences) {
  const observed = Math.abs(sum(differences));
  const totals = differences.reduce((sums, one) => sums.flatMap((total) => [total + one, total - one]), [0]);
  return totals.filter((total) => Math.abs(total) >= observed).length / totals.length;
}

describe('scores of 0 and 1', () => {
  test('10 rows better and 11 worse is no evidence of a change', () => {
    expect(flips(10, 11, 79)).toMatchObject({ pairs: 100, delta: -0.01, higher: 10, lower: 11, test: 'mcnemar', p: 1 });
  });

  test('p is twice the binomial tail, counted in whole numbers', () => {
    fc.assert(
      fc.property(fc.nat(400), fc.nat(400), (higher, lower) => {
        let ways = 1n;
        let tail = 0n;
        for (let k = 0; k <= Math.min(higher, lower); k++) {
          tail += ways;
          ways = (ways * BigInt(higher + lower - k)) / BigInt(k + 1);
        }
        expect(flips(higher, lower, 3).p / Math.min(1, (2 * Number(tail)) / 2 ** (higher + lower))).toBeCloseTo(1, 6);
      }),
      seeded,
    );
  });

  test("p is SciPy's for a million flips that nearly balance", () => {
    expect(flips(499_990, 500_010).p).toBeCloseTo(0.9848411, 6);
  });
});

describe('other values', () => {
  test("the interval is SciPy's", () => {
    const { ci95, ...rest } = comparePaired(
      [0.1, 0.4, 0.35, 0.8, 0.5, 0.62, 0.2],
      [0.3, 0.45, 0.9, 0.7, 0.93, 0.95, 0.6],
    );
    expect(rest).toMatchObject({ test: 'sign-flip', higher: 6, lower: 1, p: 0.046875 });
    expect(ci95.map((end) => end.toFixed(6))).toEqual(['0.053950', '0.477479']);
  });

  test('p is the share of sign choices that are as extreme, with zeros and ties', () => {
    fc.assert(
      fc.property(pairsOf(fc.integer({ min: 2, max: 7 }), 11), ([base, candidate]) => {
        expect(comparePaired(base, candidate).p).toBeCloseTo(
          signFlipP(candidate.map((value, at) => value - base[at])),
          9,
        );
      }),
      seeded,
    );
  });

  test('200 differences of one size still get the exact p, which is then the sign test', () => {
    expect(fromZero([...repeat(115, 0.5), ...repeat(85, -0.5)]).p).toBeCloseTo(flips(115, 85).p, 7);
  });

  test('up to 20 differences are counted, and more take the normal tail', () => {
    expect(fromZero([-0.5, -0.4, -0.3, -0.2, -0.2, -0.1, 0.1, 0]).p).toBe(0.046875);
    const rising = (length) => fromZero(Array.from({ length }, (_, at) => at + 1)).p;
    // z = 231 / √3311
    expect([rising(20), rising(21)]).toEqual([2 / 2 ** 20, expect.closeTo(5.957e-5, 7)]);
    expect(fromZero([...repeat(80, 0.01), ...repeat(20, -0.9)]).p).toBeCloseTo(1.93e-5, 7);
  });

  test.each([8, 20, 21, 60])(
    'with no real change in %i skewed scores, it finds one about as often as alpha',
    (length) => {
      const random = seededRandom(length);
      const run = () => Array.from({ length }, () => random() ** 4);
      const alarms = Array.from({ length: 1000 }, () => +(comparePaired(run(), run()).p <= 0.05));
      expect(sum(alarms)).toBeLessThanOrEqual(65);
    },
  );

  test('rounding noise is no difference', () => {
    const result = comparePaired([...repeat(30, 0.3), 0], [...repeat(30, 0.1 + 0.2), 1 - 0.9 - 0.1], 'score');
    expect(result).toMatchObject({ delta: 0, ci95: null, higher: 0, lower: 0, p: 1 });
  });

  test('rounding noise breaks no tie, at any scale', () => {
    const scales = fc.constantFrom(0.1, 1 / 3, 1e-20, 1e9 / 7);
    fc.assert(
      fc.property(pairsOf(fc.nat(10), 40), scales, (sides, scale) => {
        const [base, candidate] = sides.map((side) => side.map((value) => value * scale));
        expect(comparePaired(base, candidate).p).toBeCloseTo(comparePaired(...sides).p, 6);
      }),
      seeded,
    );
  });
});

test('no pairs, one pair and equal pairs give no evidence', () => {
  expect(comparePaired([], [])).toMatchObject({ pairs: 0, delta: 0, ci95: null, p: 1 });
  expect(comparePaired([0], [1])).toMatchObject({ pairs: 1, delta: 1, ci95: null, p: 1 });
  expect(comparePaired([0.5], [0.25])).toMatchObject({ delta: -0.25, ci95: null, test: 'mcnemar', p: 1 });
  expect(comparePaired([1, 0], [1, 0])).toMatchObject({ delta: 0, ci95: null, test: 'mcnemar', p: 1 });
  expect(comparePaired([7, 2], [7, 2])).toMatchObject({ delta: 0, ci95: null, test: 'mcnemar', p: 1 });
});

test('pairs that all differ alike have no interval, and one that differs otherwise gives one', () => {
  expect(comparePaired([0, 0, 0], [1, 1, 1])).toMatchObject({ delta: 1, ci95: null });
  expect(comparePaired([0.3, 0.8], [0.2, 0.7]).ci95).toBeNull();
  for (const candidate of [
    [1, 1, 2],
    [0, 2, 2],
    [2, 2, 3],
  ]) {
    const [low, high] = comparePaired([1, 1, 1], candidate).ci95;
    expect(high - low).toBeGreaterThan(1);
  }
});

test('swapping the runs mirrors the result', () => {
  const sides = fc.oneof(pairsOf(fc.nat(1), 300), pairsOf(fc.double({ min: -1e6, max: 1e6, noNaN: true }), 300));
  fc.assert(
    fc.property(sides, ([base, candidate]) => {
      const { delta, ci95, higher, lower, p } = comparePaired(base, candidate);
      const back = comparePaired(candidate, base);
      expect([back.delta + delta, back.higher, back.lower, back.p]).toEqual([0, lower, higher, p]);
      expect(p > 0 && p <= 1).toBe(true);
      expect(ci95 === null ? base.length < 2 : ci95[0] <= delta && delta <= ci95[1]).toBe(true);
    }),
    { ...seeded, numRuns: 50 },
  );
});

test('refuses values that are not finite', () => {
  expect(() => comparePaired([1], [NaN])).toThrow('finite');
  expect(() => comparePaired([Infinity], [1])).toThrow('finite');
});
