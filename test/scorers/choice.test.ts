import { expect, test } from '@jest/globals';
import { choice } from '../../src/scorers';
import { run, scoreOf } from './helpers';

test.each([
  'b',
  '"B"',
  '[[B]]',
  '**B. Paris**',
  'B\n\nBecause A is wrong.',
  'The correct answer is:\n\n**B) Paris**\n\nA. is wrong.',
  'I think the answer is A. Wait, actually the answer is B.',
  'The answer is (A). No, it should be (B).',
  'The answer is not A. It is B.',
  'The answer is B, and C is wrong.',
  'Answer: B. I hope that helps.',
  'Final answer → B',
  String.raw`$\boxed{\textbf{(B)}\ 12}$`,
  '{"answer": "B"}',
  '<answer>B</answer>',
  'Option B is correct.',
  'I would go with option B.',
  'The likeliest cause is B. Vitamin C deficiency',
  'A. no\nB. yes\nC. no\n\nSo, B',
  '答案：B',
  'The answer is most likely B, given the dates.',
  'If the answer is A, the sum is odd. So B.',
  '(A) is wrong. That leaves (B), I think.',
  'Answer: B is not a prime.',
  '{"choice": "B"}',
  '<think>The answer is A.</think>B. Paris',
])('%j chooses B', async (output) => {
  expect(await scoreOf(choice(), output, '(B)')).toBe(1);
});

test.each([
  '',
  'A cat sat.',
  'I do not know.',
  'The answer is a mystery.',
  'The answer is A or B.',
  'It is either (A) or (B).',
  'Answer: N/A',
  'Answer: Apples',
  'The answer is not A.',
  "It can't be A.",
  "It isn't (A).",
  '(A) is incorrect',
  'The wrong answer is A',
  'Answer: A; C',
  'It needs vitamin A.',
  'A. x\nB. y\nC. z',
])('%j chooses nothing', async (output) => {
  const verdict = await run(choice(), { output, expectedOutput: 'A' });
  expect(verdict).toEqual({ score: 0, reason: 'Expected A, got no single letter.' });
});

test("an expected output with no letter is the scorer's error", async () => {
  await expect(scoreOf(choice(), 'B', 1)).rejects.toMatchObject({ type: 'InvalidExpectedOutput' });
});
