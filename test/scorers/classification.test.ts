import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { classification } from '../../src/scorers';
import { ConfusionMatrix, macroF1 } from '../../src/stats/confusion';
import { run, scoreOf } from './helpers';

test.each([
  [' Spam.\n', 'spam', 1],
  ['**Label:** "SPAM".', 'spam', 1],
  ['Category: `spam`', 'spam', 1],
  [1, '1', 1],
  ['True', true, 1],
  ['not spam', 'spam', 0],
  ['spam or ham', 'spam', 0],
  ['C', 'C++', 0],
  ['1', '-1', 0],
  ['Hardware: other', 'other', 0],
  [`${'a'.repeat(300)}x`, `${'a'.repeat(300)}y`, 0],
])('%j against %j is %i', async (output, expected, score) => {
  expect(await scoreOf(classification(), output, expected)).toBe(score);
});

test('an output with nothing to select still has a cell in the matrix', async () => {
  const verdict = await run(classification({ select: ({ label }) => label }), { output: {}, expectedOutput: 'spam' });
  expect(verdict).toMatchObject({ score: 0, classes: { expected: 'spam', predicted: '(none)' } });
});

function classesOf(pairs) {
  const matrix = new ConfusionMatrix();
  for (const [expected, predicted] of pairs) matrix.add(expected, predicted);
  return matrix.classes();
}

test("gives the macro F1 of the example in scikit-learn's f1_score", () => {
  const classes = classesOf(['00', '12', '21', '00', '10', '21']);
  expect(classes.map(({ f1 }) => f1)).toEqual([0.8, 0, 0]);
  expect(macroF1(classes)).toBeCloseTo(0.266667, 6);
});

test('gives the figures of scikit-learn 1.9 for classes of unequal size', () => {
  // From precision_recall_fscore_support with zero_division=nan, and f1_score with average='macro'.
  const classes = classesOf(['aa', 'aa', 'aa', 'ab', 'ax', 'bb', 'bb', 'ba', 'cc', 'cx', 'da']);
  const rounded = (figure) => figure && Number(figure.toFixed(6));
  expect(classes.map(({ precision, recall, f1 }) => [precision, recall, f1].map(rounded))).toEqual([
    [0.6, 0.6, 0.6],
    [0.666667, 0.666667, 0.666667],
    [1, 0.5, 0.666667],
    [null, 0, 0],
    [0, null, 0],
  ]);
  expect(rounded(macroF1(classes))).toBe(0.386667);
});

test('a class that is only expected or only predicted counts, with null for what is unknown', () => {
  const classes = classesOf(['aA', 'aa', 'bx']);
  expect(classes).toEqual([
    { name: 'a', support: 2, predicted: 2, precision: 1, recall: 1, f1: 1 },
    { name: 'b', support: 1, predicted: 0, precision: null, recall: 0, f1: 0 },
    { name: 'x', support: 0, predicted: 1, precision: 0, recall: null, f1: 0 },
  ]);
  expect([macroF1(classes), macroF1([])]).toEqual([1 / 3, null]);
});

test('each figure keeps its definition', () => {
  const name = fc.constantFrom('a', 'b', 'c');
  const property = fc.property(fc.array(fc.tuple(name, name)), (pairs) => {
    for (const { name, precision, recall, f1 } of classesOf(pairs)) {
      const shareRight = (some) => (some.length === 0 ? null : some.filter(([a, b]) => a === b).length / some.length);
      expect(recall).toBe(shareRight(pairs.filter(([expected]) => expected === name)));
      expect(precision).toBe(shareRight(pairs.filter(([, predicted]) => predicted === name)));
      expect(f1).toBeCloseTo(precision && recall ? 2 / (1 / precision + 1 / recall) : 0, 12);
    }
  });
  fc.assert(property, { seed: 1 });
});
