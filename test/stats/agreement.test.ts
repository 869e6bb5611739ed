import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { bestThreshold, confusionOf, kappaOf, trueNegativeRate, truePositiveRate } from '../../src/stats/agreement';
import { roganGladen, stratified } from '../../src/stats/corrected-rate';
import { seededRandom } from '../support/random';

const matrix = (tp, fn, fp, tn) => ({ tp, fn, fp, tn });
const count = fc.nat(40);

test("kappa is Cohen's (po − pe) / (1 − pe), and unknown when pe is 1", () => {
  const matches = (tp, fn, fp, tn) => {
    const n = tp + fn + fp + tn;
    const pe = ((tp + fn) * (tp + fp) + (fp + tn) * (fn + tn)) / n ** 2;
    expect(kappaOf(matrix(tp, fn, fp, tn))).toEqual(pe < 1 ? expect.closeTo(((tp + tn) / n - pe) / (1 - pe), 9) : null);
  };
  fc.assert(fc.property(count, count, count, count, matches), {
    seed: 1,
    examples: [
      [9, 0, 0, 0],
      [0, 0, 0, 9],
      [0, 0, 0, 0],
    ],
  });
});

test('a rate with no rows is unknown', () => {
  expect(trueNegativeRate(matrix(3, 1, 0, 0))).toBeNull();
  expect(truePositiveRate(matrix(3, 1, 0, 0)).rate).toBe(0.75);
});

test('no threshold has a higher kappa than the best, which has the kappa that it states', () => {
  const rated = fc.record({ score: fc.nat(9).map((grade) => grade / 9), peoplePass: fc.boolean() });
  const isBest = (rows) => {
    const best = bestThreshold(rows, 0.5);
    if (new Set(rows.map(({ peoplePass }) => peoplePass)).size < 2) return expect(best).toBeNull();
    const kappaAt = (threshold) => kappaOf(confusionOf(rows, threshold));
    expect(kappaAt(best.threshold)).toBe(best.kappa);
    const splits = rows.filter(({ score }) => rows.some((other) => other.score < score));
    for (const { score } of splits) expect(kappaAt(score)).toBeLessThanOrEqual(best.kappa);
    if (kappaAt(0.5) === best.kappa) expect(best.threshold).toBe(0.5);
  };
  fc.assert(fc.property(fc.array(rated, { maxLength: 30, size: 'max' }), isBest), { seed: 1 });
});

test("Rogan-Gladen gives the figures in the README of Lee's code", () => {
  expect(roganGladen(matrix(180, 20, 60, 140), { scored: 1000, passed: 400 })).toEqual({
    rate: expect.closeTo(0.166667, 6),
    ci95: [expect.closeTo(0.056351, 6), expect.closeTo(0.262733, 6)],
  });
});

test('a corrected rate is either none, or a share with an interval of shares', () => {
  const isSound = (tp, fn, fp, tn, passed, failed) => {
    for (const method of [stratified, roganGladen]) {
      const found = method(matrix(tp, fn, fp, tn), { scored: passed + failed, passed });
      if (found === null) continue;
      for (const share of [found.rate, ...found.ci95]) expect(share >= 0 && share <= 1).toBe(true);
      expect(found.ci95[0]).toBeLessThanOrEqual(found.ci95[1]);
    }
  };
  fc.assert(fc.property(count, count, count, count, count, count, isSound), { seed: 1, numRuns: 500 });
});

/** Of simulated runs, the share that get an interval, and the share of those intervals that hold the true rate. */
function coverage(method, { rate, tpr, tnr, annotated, isOwnSample }) {
  const [draws, rows] = [4000, 1000];
  const random = seededRandom(`${rate} ${tpr} ${annotated} ${isOwnSample}`);
  let [given, covered] = [0, 0];
  for (let draw = 0; draw < draws; draw++) {
    const [sample, counts] = [matrix(0, 0, 0, 0), { scored: 0, passed: 0 }];
    for (let row = 0; row < rows; row++) {
      const isGood = random() < rate;
      const passes = random() < (isGood ? tpr : 1 - tnr);
      if (row < annotated) sample[isGood ? (passes ? 'tp' : 'fn') : passes ? 'fp' : 'tn']++;
      if (row < annotated && !isOwnSample) continue;
      counts.scored++;
      if (passes) counts.passed++;
    }
    const [low, high] = method(sample, counts)?.ci95 ?? [];
    if (low !== undefined) given++;
    if (low <= rate && rate <= high) covered++;
  }
  return { given: given / draws, covered: covered / given };
}

describe('with a judge like GPT-4 on OpenQA, the 95% interval covers the true rate at least 94% of the time', () => {
  const judge = { tpr: 0.83, tnr: 0.87 };
  const settings = [0.55, 0.9, 0.97].flatMap((rate) => [50, 200].map((annotated) => [rate, annotated]));
  test.each(settings)('stratified, at a rate of %d with %d annotations', (rate, annotated) => {
    const found = coverage(stratified, { ...judge, rate, annotated, isOwnSample: true });
    expect(found.given).toBeGreaterThan(0.99);
    expect(found.covered).toBeGreaterThanOrEqual(0.94);
  });
  test.each([0.55, 0.9, 0.97])('Rogan-Gladen, at a rate of %d with 400 annotations', (rate) => {
    const found = coverage(roganGladen, { ...judge, rate, annotated: 400 });
    expect(found.given).toBeGreaterThan(0.99);
    expect(found.covered).toBeGreaterThanOrEqual(0.94);
  });
});
