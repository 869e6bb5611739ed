import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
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
  const moved = differences.filter((difference) => difference !== 0);
  const sizes = moved.map(Math.abs);
  const ranks = sizes.map((a) => sizes.filter((b) => b < a).length + (sizes.filter((b) => b === a).length + 1) / 2);
  const observed = Math.abs(sum(ranks.map((rank, at) => rank * Math.sign(moved[at]))));
  const totals = ranks.reduce((sums, rank) => sums.flatMap((total) => [total + rank, total - rank]), [0]);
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
  test("p and the interval are SciPy's", () => {
    const { ci95, ...rest } = comparePaired(
      [0.1, 0.4, 0.35, 0.8, 0.5, 0.62, 0.2],
      [0.3, 0.45, 0.9, 0.7, 0.93, 0.95, 0.6],
    );
    expect(rest).toMatchObject({ test: 'wilcoxon', higher: 6, lower: 1, shift: 1, p: 0.046875 });
    expect(ci95.map((end) => end.toFixed(6))).toEqual(['0.053950', '0.477479']);
  });

  test('p is the share of sign choices that are as extreme, with zeros and ties', () => {
    fc.assert(
      fc.property(pairsOf(fc.integer({ min: 2, max: 7 }), 11), ([base, candidate]) => {
        expect(comparePaired(base, candidate).p).toBe(signFlipP(candidate.map((value, at) => value - base[at])));
      }),
      seeded,
    );
  });

  test('200 differences of one size still get the exact p, which is then the sign test', () => {
    expect(fromZero([...repeat(115, 0.5), ...repeat(85, -0.5)]).p).toBeCloseTo(flips(115, 85).p, 7);
  });

  test.each([
    [300, 4, 0.2039268],
    [3000, 1, 3.928479e-60],
  ])("p of %d pairs is SciPy's normal approximation", (length, raiseEvery, p) => {
    const differences = repeat(length, 0).map((_, i) => ((i * 7) % 11) - 5 + (i % raiseEvery === 0 ? 1 : 0));
    expect(fromZero(differences).p / p).toBeCloseTo(1, 4);
  });

  test('rounding noise is no difference', () => {
    const result = comparePaired([...repeat(30, 0.3), 0], [...repeat(30, 0.1 + 0.2), 1 - 0.9 - 0.1]);
    expect(result).toMatchObject({ delta: 0, ci95: [0, 0], higher: 0, lower: 0, p: 1 });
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

  test('shift follows the ranks when one outlier pulls the mean the other way', () => {
    const { delta, shift, p } = fromZero([...repeat(30, -1), 1000]);
    expect([delta > 0, shift, p < 0.001]).toEqual([true, -1, true]);
  });
});

test('no pairs, one pair and equal pairs give no evidence', () => {
  expect(comparePaired([], [])).toMatchObject({ pairs: 0, delta: 0, ci95: null, p: 1, shift: 0 });
  expect(comparePaired([0], [1])).toMatchObject({ pairs: 1, delta: 1, ci95: null, p: 1 });
  expect(comparePaired([0.5], [0.25])).toMatchObject({ delta: -0.25, ci95: null, test: 'wilcoxon', p: 1 });
  expect(comparePaired([1, 0], [1, 0])).toMatchObject({ delta: 0, ci95: [0, 0], test: 'mcnemar', p: 1 });
  expect(comparePaired([7, 2], [7, 2])).toMatchObject({ delta: 0, ci95: [0, 0], test: 'wilcoxon', p: 1 });
});

test('swapping the runs mirrors the result', () => {
  const sides = fc.oneof(pairsOf(fc.nat(1), 300), pairsOf(fc.double({ min: -1e6, max: 1e6, noNaN: true }), 300));
  fc.assert(
    fc.property(sides, ([base, candidate]) => {
      const { delta, ci95, higher, lower, p, shift } = comparePaired(base, candidate);
      const back = comparePaired(candidate, base);
      expect([back.delta + delta, back.shift + shift, back.higher, back.lower, back.p]).toEqual([
        0,
        0,
        lower,
        higher,
        p,
      ]);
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
