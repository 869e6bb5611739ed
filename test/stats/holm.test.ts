import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { holm } from '../../src/stats/holm';

test('adjusts in the order given, never below a smaller p and never above 1', () => {
  expect(holm([0.04, 0.005, 0.03, 0.01])).toEqual([0.06, 0.02, 0.06, 0.03]);
  expect(holm([0.7, 0.6])).toEqual([1, 1]);
  expect(holm([0.03])).toEqual([0.03]);
  expect(holm([])).toEqual([]);
});

test('rejects what the step-down procedure rejects', () => {
  const ps = fc.array(fc.nat(80).map((thousandths) => thousandths / 1000));
  const level = 0.0501;
  fc.assert(
    fc.property(ps, (given) => {
      const ascending = given.toSorted((a, b) => a - b);
      const firstKept = ascending.find((p, rank) => p > level / (given.length - rank)) ?? Infinity;
      expect(holm(given).map((p) => p <= level)).toEqual(given.map((p) => p < firstKept));
    }),
    { seed: 21, numRuns: 300 },
  );
});
