import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import * as scorers from '../../src/scorers';
import { scoreOf } from './helpers';

const cases = readFileSync(join(__dirname, 'answers.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

test.each(cases)('$scorer gives $score for $output against $expected', async ({ scorer, output, expected, score }) => {
  const [name, option] = scorer.split(' ');
  expect(await scoreOf(scorers[name]({ anyOf: option === 'anyOf' }), output, expected)).toBe(score);
});
