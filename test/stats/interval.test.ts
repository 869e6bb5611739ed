import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { ScoreDistribution } from '../../src/stats/interval';

function of(values) {
  const distribution = new ScoreDistribution();
  for (const value of values) distribution.add(value);
  return distribution;
}
const rounded = (interval) => interval.map((end) => Number(end.toFixed(3)));

test('no values give no mean, and one value no t interval', () => {
  expect([of([]).count, of([]).mean, of([]).ci95()]).toEqual([0, null, null]);
  expect([of([0.5]).mean, of([0.5]).standardError, of([0.5]).ci95()]).toEqual([0.5, null, null]);
});

test("scores of 0 and 1 get Wilson's interval, which has a width even when they all agree", () => {
  expect(rounded(of([1, 1, 0]).ci95())).toEqual([0.208, 0.939]);
  expect(of([1, 1, 1]).ci95()).toEqual([expect.closeTo(0.4385, 4), 1]);
  expect(of([0]).ci95()).toEqual([0, expect.closeTo(0.7935, 4)]);
});

test("each end of Wilson's interval is 1.96 of its own standard errors from the mean", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(1), { maxLength: 200, size: 'max' }), (more) => {
      const scores = of([0, 1, ...more]);
      const distances = scores.ci95().map((end) => (end - scores.mean) / Math.sqrt((end * (1 - end)) / scores.count));
      expect(distances).toEqual([expect.closeTo(-1.959964, 6), expect.closeTo(1.959964, 6)]);
    }),
    { seed: 22 },
  );
});

test('other values get the t interval, which stays within what the figure can be', () => {
  expect(rounded(of([0.4, 0.5, 0.6]).ci95())).toEqual([0.252, 0.748]);
  expect(of([0, 0.5, 1]).ci95()).toEqual([0, 1]);
  expect(rounded(of([0, 1, 1]).ci95('metric'))).toEqual([0, 2.101]);
  expect(rounded(of([-1, 0, 0]).ci95('metric'))).toEqual([-1.768, 1.101]);
  expect(of([0.1, 0.1, 0.1]).ci95()).toEqual([0.1, 0.1]);
});

test('the standard error keeps its digits under a large offset', () => {
  expect(of([1, 2, 3].map((value) => 1e12 + value)).standardError).toBeCloseTo(Math.sqrt(1 / 3), 12);
});

test('refuses a value that is not finite', () => {
  expect(() => of([NaN])).toThrow('finite');
});
