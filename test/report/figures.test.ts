import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import {
  type FigureOptions,
  figuresOf,
  formatChange,
  formatFigure,
  formatGate,
  formatShare,
} from '../../src/text/figures';

test.each<[number | null, FigureOptions, string]>([
  [null, {}, '–'],
  [0, {}, '0'],
  [1, {}, '1'],
  [6 / 7, {}, '0.857'],
  [0.0004, {}, '0.0004'],
  [0.9996, {}, '0.9996'],
  [0.69996, { threshold: 0.7 }, '0.69996'],
  [2e-9, {}, '2e-9'],
  [1234567.8, {}, '1,234,568'],
  [234.766667, { unit: 'ms' }, '235 ms'],
  [1520, { unit: 'ms' }, '1.52 s'],
  [0, { unit: 'usd' }, '$0.00'],
  [0.4, { unit: 'usd' }, '$0.40'],
  [0.0001234, { unit: 'usd' }, '$0.000123'],
  [1234.567, { unit: 'usd' }, '$1,234.57'],
])('%p with %j reads as %s', (value, options, text) => {
  expect(formatFigure(value, options)).toBe(text);
});

test('a change has its sign before its unit', () => {
  expect([0.25, 0, -0.25].map((change) => formatChange(change, { unit: 'usd' }))).toEqual([
    '+$0.25',
    '$0.00',
    '-$0.25',
  ]);
});

test("a metric's mean that is over its limit never reads as the limit", () => {
  expect(formatFigure(2001, figuresOf({ name: 'latency', kind: 'metric', maxMean: 2000 }))).toBe('2.001 s');
});

test('a share reads as none or all only when it is', () => {
  expect([0, 0.0004, 0.9996, 1].map((share) => formatShare(share))).toEqual(['0%', '0.04%', '99.96%', '100%']);
});

test('a share has the digits of its mean, unless they would put it on the wrong side of its gate', () => {
  expect([formatFigure(11 / 12), formatShare(11 / 12, 0.9)]).toEqual(['0.917', '91.7%']);
  expect([formatShare(11 / 12, 0.917), formatGate(0.917), formatGate(2 / 3)]).toEqual(['91.67%', '91.7%', '66.6667%']);
  const rates = fc.integer({ min: 1, max: 3000 }).chain((rows) => fc.nat(rows).map((passes) => passes / rows));
  fc.assert(
    fc.property(rates, fc.integer({ min: -20, max: 20 }), (rate, distance) => {
      expect(parseFloat(formatShare(rate))).toBeCloseTo(Number(formatFigure(rate)) * 100, 9);
      const gate = Math.min(1, Math.max(0, Math.round(rate * 10_000 + distance) / 10_000));
      const shown = parseFloat(formatShare(rate, gate));
      expect([shown < parseFloat(formatGate(gate)), shown < 100]).toEqual([rate < gate, rate < 1]);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test('a score stays close to its value, and on its side of the threshold', () => {
  const share = fc.double({ min: 0, max: 1, noNaN: true });
  fc.assert(
    fc.property(share, share, (score, threshold) => {
      const shown = Number(formatFigure(score, { threshold }));
      expect(shown >= threshold).toBe(score >= threshold);
      expect(Math.abs(shown - score)).toBeLessThanOrEqual(score * 0.0051);
    }),
    { seed: 13 },
  );
});
