import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import * as scorers from '../../src/scorers';
import { run, scoreOf, skipped } from './helpers';

const cases = readFileSync(join(__dirname, 'answers.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

test.each(cases)('$scorer gives $score for $output against $expected', async ({ scorer, output, expected, score }) => {
  const [name, option] = scorer.split(' ');
  expect(await scoreOf(scorers[name]({ anyOf: option === 'anyOf' }), output, expected)).toBe(score);
});

const { choice, classification, contains, exactMatch, levenshtein, numericMatch, regex, tokenF1 } = scorers;

describe.each([
  [exactMatch, 'sofa', 'couch'],
  [contains, 'sofa', 'couch'],
  [levenshtein, 'sofa', 'couch'],
  [tokenF1, 'sofa', 'couch'],
  [classification, 'sofa', 'couch'],
  [numericMatch, '4', '5'],
  [choice, 'B', 'C'],
])('anyOf of %p', (make, right, other) => {
  test('takes the best match in a list, also one that a cell holds as JSON or Python', async () => {
    for (const list of [[other, right], JSON.stringify([right, other]), `['${other}', '${right}']`, right]) {
      expect(await scoreOf(make({ anyOf: true }), right, list)).toBe(1);
    }
    expect(await scoreOf(make({ anyOf: true }), right, [other, ''])).toBeLessThan(1);
    expect(skipped(await run(make({ anyOf: true }), { output: right, expectedOutput: [] }))).toBe(true);
  });

  test('is named in the reason when it is missing, and changes the version', async () => {
    const { score, reason } = await run(make(), { output: right, expectedOutput: [other, right] });
    expect(score).toBeLessThan(1);
    expect(reason).toContain('anyOf');
    expect(make({ anyOf: false }).version).toBe(make().version);
    expect(make({ anyOf: true }).version).not.toBe(make().version);
  });
});

test.each([
  ['1,000', '1000', 1],
  ['It is 27.5.', 'it is 27.5', 1],
  ['−8', '(-8)', 1],
  ['COVID-19', 'covid19', 1],
  ['1990–1995', '1990-1995', 1],
  ['$5', '5', 1],
  ['-$5', '5', 0],
  ['.5', '5', 0],
  ['2,75', '27,5', 0],
  ['3:30', '330', 0],
  ['1-2', '12', 0],
  ['1e-5', '1e5', 0],
])('tokenF1 of the numbers %j and %j is %i', async (output, expected, score) => {
  expect(await scoreOf(tokenF1(), output, expected)).toBe(score);
});

test('a default version moves on only where the scores have changed', () => {
  for (const scorer of [exactMatch(), contains(), levenshtein(), classification()]) expect(scorer.version).toBe('1');
  for (const scorer of [tokenF1(), numericMatch(), choice()]) {
    expect([scorer.version, scorer.formerVersions]).toEqual([expect.stringMatching(/^\w{12}$/), ['1']]);
  }
  expect({ ...choice({ version: 'mine' }) }).toMatchObject({ version: 'mine', formerVersions: [] });
});

test('only texts that read the same are equal', async () => {
  expect(await scoreOf(levenshtein(), 'cafe\u0301\u00a0noir', 'café noir')).toBe(1);
  expect(await scoreOf(regex(/^café$/), 'cafe\u0301')).toBe(1);
  expect(await scoreOf(contains(), 'cafe\u0301', 'cafe')).toBe(0);
  expect(await scoreOf(exactMatch(), 'x²', 'x2')).toBe(0);
});

test('contains finds a long text exactly when it is there', () => {
  const text = fc.string({ unit: fc.constantFrom('a'.repeat(130), 'b'), minLength: 1, maxLength: 12 });
  const property = fc.asyncProperty(text, text, async (output, part) => {
    expect(await scoreOf(contains(part), output)).toBe(Number(output.includes(part)));
  });
  return fc.assert(property, { seed: 1 });
});

describe('a pattern that backtracks without end', () => {
  const [scorer, output] = [regex(/^(\w+\s?)+$/), `${'a'.repeat(60)}!`];

  test("is that scorer's error, and other rows go on meanwhile", async () => {
    const stuck = run(scorer, { output });
    const other = await Promise.race([stuck, setTimeout(1, 'two words')]);
    expect(await Promise.allSettled([stuck, scoreOf(scorer, other)])).toMatchObject([
      { reason: { type: 'ScorerTooSlow', message: expect.stringContaining('after 1 s') } },
      { value: 1 },
    ]);
  });

  test('stops with its row', async () => {
    await expect(run(scorer, { output, signal: AbortSignal.timeout(50) })).rejects.toMatchObject({
      name: expect.stringMatching(/AbortError|TimeoutError/),
    });
  });
});
