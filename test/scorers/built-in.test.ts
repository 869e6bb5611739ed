import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { z } from 'zod';
import {
  choice,
  classification,
  contains,
  exactMatch,
  levenshtein,
  matchesSchema,
  numericMatch,
  regex,
  tokenF1,
} from '../../src/scorers';
import { run, scoreOf, skipped } from './helpers';

const holds = (...args) => fc.assert(fc.asyncProperty(...args), { seed: 1, numRuns: 200 });

test.each([
  [' Paris\n', 'Paris', {}, 1],
  [' Paris\n', 'Paris', { trim: false }, 0],
  ['paris', 'Paris', {}, 0],
  ['paris', 'Paris', { ignoreCase: true }, 1],
  [7, '7', {}, 1],
  [7, '007', {}, 0],
  [{ a: 1, b: [2] }, { b: [2], a: 1 }, {}, 1],
  [{ a: 1, b: [2] }, '{ "b": [2], "a": 1 }', {}, 1],
  [{ a: 1 }, { a: '1' }, {}, 0],
  [[1, 2], [2, 1], {}, 0],
  [null, null, {}, 1],
  [null, '', {}, 0],
  [{ city: 'Rome' }, 'Rome', { select: (output) => output.city }, 1],
  [{}, '', { select: (output) => output.city }, 0],
])('exactMatch of %j with %j and %j is %i', async (output, expected, options, score) => {
  expect(await scoreOf(exactMatch(options), output, expected)).toBe(score);
});

test.each([
  [contains(), 'It is Paris.', 'Paris ', 1],
  [contains(), 'It is paris.', 'Paris', 0],
  [contains({ ignoreCase: true }), 'It is paris.', 'Paris', 1],
  [contains(), 'a and b', ['a', 'b'], 1],
  [contains(), 'a and b', ['a', 'c'], 0],
  [contains('1+1'), 'so 1+1', undefined, 1],
  [contains({ value: ['Rome', 'city'] }), { city: 'Rome' }, undefined, 1],
  [contains('Rome', { select: (output) => output.to }), { from: 'Rome', to: 'Bari' }, undefined, 0],
])('contains (%#)', async (scorer, output, expected, score) => {
  expect(await scoreOf(scorer, output, expected)).toBe(score);
});

test('regex keeps no state between rows', async () => {
  const scorer = regex(/\d+/g);
  expect([await scoreOf(scorer, 'no 12'), await scoreOf(scorer, '1'), await scoreOf(scorer, 'no')]).toEqual([1, 1, 0]);
  expect(await scoreOf(regex('^a.c$'), 'abc')).toBe(1);
  expect(() => regex('(')).toThrow("regex: pattern: is not a valid regular expression (got '(')");
});

describe('numericMatch', () => {
  test.each([
    ['It costs $1,000.', '1000'],
    ['1000', '1,000'],
    ['First 3, then 5.', 5],
    ['5.00 dollars', '5'],
    ['a loss of -$1,200.50', '-1200.5'],
    ['−5 °C', '-5'],
    ['x=-5', '-5'],
    ['pages 10-5', '5'],
    ['GPT-4', '4'],
    ['about .5', '0.5'],
    ['Done...5', '5'],
    ['1,2,3', '3'],
    ['12,3456', '3456'],
    ['1.5e3', '1500'],
    ['3/4', '0.75'],
    ['**18**', 'She makes 9 * 2 = 18\n#### 18'],
    ['-0', '0'],
  ])('%j matches %j', async (output, expected) => {
    expect(await scoreOf(numericMatch(), output, expected)).toBe(1);
  });

  test.each([
    ['25', '5'],
    ['-5', '5'],
    ['0.5', '5'],
    ['5, or perhaps 6', '5'],
    ['3/2', '1/2'],
    ['five', '5'],
    ['', '0'],
    ['9007199254740993', '9007199254740992'],
    [`1${'0'.repeat(2000)}5`, '5'],
  ])('does not match (%#)', async (output, expected) => {
    expect(await scoreOf(numericMatch(), output, expected)).toBe(0);
  });

  test('a tolerance includes its bound', async () => {
    const scores = ['0.99', '1', '1.2', '1.21'].map((output) =>
      scoreOf(numericMatch({ tolerance: 0.1 }), output, '1.1'),
    );
    expect(await Promise.all(scores)).toEqual([0, 1, 1, 0]);
  });

  test("an expected output with no number is the scorer's error", async () => {
    await expect(scoreOf(numericMatch(), '5', 'five')).rejects.toMatchObject({ type: 'InvalidExpectedOutput' });
  });

  test('a formatted number matches itself and not its neighbour, whatever comes before', () =>
    holds(fc.string(), fc.integer(), async (before, cents) => {
      const output = `${before} is ${(cents / 100).toLocaleString('en-US', { style: 'currency', currency: 'USD' })}.`;
      expect(await scoreOf(numericMatch(), output, cents / 100)).toBe(1);
      expect(await scoreOf(numericMatch(), output, (cents + 1) / 100)).toBe(0);
    }));
});

describe('similarity', () => {
  test.each([
    ['kitten', 'sitting', 4 / 7],
    ['', '', 1],
    ['', 'abc', 0],
    ['a😀', 'a😁', 1 / 2],
  ])('levenshtein of %j and %j', async (output, expected, score) => {
    expect(await scoreOf(levenshtein(), output, expected)).toBe(score);
  });

  test('levenshtein refuses two long texts', async () => {
    await expect(scoreOf(levenshtein(), 'a'.repeat(50_001), 'b'.repeat(50_000))).rejects.toThrow('50,000 × 50,000');
  });

  test.each([
    ['The Eiffel Tower!', 'eiffel tower', 1],
    ['red green blue', 'red green', 0.8],
    ['go go go', 'go', 0.5],
    ['', 'word', 0],
    ['', 'A', 0],
    ['(a)', 'A', 1],
    ['北京市', '北京', 0.8],
    [{ city: 'Rome' }, { city: 'Bari' }, 0.5],
  ])('tokenF1 of %j and %j', async (output, expected, score) => {
    expect(await scoreOf(tokenF1(), output, expected)).toBe(score);
  });

  test.each([levenshtein(), tokenF1()])('is symmetric, and 1 for equal texts (%#)', (scorer) =>
    holds(fc.string({ unit: 'grapheme' }), fc.string(), async (a, b) => {
      expect(await scoreOf(scorer, a, b)).toBe(await scoreOf(scorer, b, a));
      expect(await scoreOf(scorer, a, a)).toBe(1);
    }),
  );
});

test.each([
  [{ n: 1 }, { score: 1 }],
  ['{"n":1}', { score: 1 }],
  ['```json\n{"n":1}\n```\n', { score: 1 }],
  ['{"n":"1"}', { score: 0, reason: expect.stringMatching(/^n: .*expected number/) }],
  ['{"n":1,}', { score: 0, reason: 'The output is not JSON.' }],
])('matchesSchema of %j', async (output, verdict) => {
  expect(await run(matchesSchema(z.object({ n: z.number() })), { output })).toEqual(verdict);
});

describe('every built-in scorer', () => {
  const comparing = [exactMatch(), contains(), numericMatch(), levenshtein(), tokenF1()];
  const standalone = [contains('x'), regex(/x/), matchesSchema(z.object({}))];

  test('has a name in kebab-case, or the one given', () => {
    const names = [...comparing, ...standalone.slice(1), exactMatch({ name: 'city' })].map(({ name }) => name);
    expect(names.join(' ')).toBe('exact-match contains numeric-match levenshtein token-f1 regex matches-schema city');
  });

  test('says whether it needs an expected output, and skips a row with none', async () => {
    for (const scorer of [...comparing, ...standalone]) {
      expect(scorer.needsExpectedOutput).toBe(comparing.includes(scorer));
      expect(skipped(await run(scorer, { output: 'x' }))).toBe(comparing.includes(scorer));
    }
    for (const scorer of [contains(), numericMatch()]) {
      expect(skipped(await run(scorer, { output: 'x', expectedOutput: ' ' }))).toBe(true);
    }
  });

  test('changes its version with the options that change scores, and no others', () => {
    expect(exactMatch({ ignoreCase: false, threshold: 0.5, minPassRate: 0.5 }).version).toBe('1');
    expect(regex(/x/, { version: 'mine' }).version).toBe('mine');
    expect(regex(/x/).version).toBe(regex('x').version);
    const variants = [
      [exactMatch(), exactMatch({ ignoreCase: true }), exactMatch({ trim: false })],
      [contains('x'), contains('y'), regex(/x/), regex(/x/i), numericMatch({ tolerance: 1 })],
      [matchesSchema(z.number()), matchesSchema(z.number().min(1))],
    ].flat();
    expect(new Set(variants.map(({ version }) => version)).size).toBe(variants.length);
  });

  // Quadratic work on these would outlast the test's timeout many times over.
  test.each(['1', ',000', ' '])('gets through 8 MiB of %j', async (unit) => {
    const output = `y${unit.repeat(2 ** 23 / unit.length - 2)}y`;
    for (const scorer of [...comparing, ...standalone]) expect(await scoreOf(scorer, output, '7')).toBe(0);
    for (const scorer of [choice(), classification()]) expect(await scoreOf(scorer, output, 'B')).toBe(0);
  });
});
