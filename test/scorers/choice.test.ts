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
  'Answer: b. 12',
  'La opción correcta es la B.',
  'A resposta correta é a alternativa B.',
  'La bonne réponse est B.',
  'La risposta corretta è la B.',
  'Die Antwort lautet: **B**',
  'Правильный ответ: B',
  '正解はBです。',
  '选B',
  'B가 정답입니다.',
  'A ist falsch, B ist richtig.',
  '不选A，应选B。',
  'A不对，选B。',
  '故选B，A、C错误。',
  '答案：B.巴黎',
  '(A) ist falsch. Es bleibt (B).',
  'Answer: B\nMany students think the answer is C.',
  'Answer: B. If it were even, I would pick C.',
  'Answer: B, A and C are wrong.',
  'B\n\nA common mistake is to pick C.',
  'B) n choose k',
  "The answer is A. Wait, no, I'll go with B.",
  'One might think the answer is A, but the answer is B.',
  '(A) looks right. If we add them, the answer is B.',
  'The best thing is to choose B.',
  'Answer: A\nNo wait, B.',
  'Answer: A\n\nCorrection: B',
  'Answer: B. Had it asked for the mass, the answer would be D.',
  'Ich wähle B.',
  'Elijo la opción B.',
  'Správná odpověď je B.',
  'सही उत्तर B है।',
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
  'a. x\nb. y',
  'Answer: A, C',
  'The correct answers are:\nA) x\nC) y',
  'La respuesta es A o B.',
  'B oder A ist richtig.',
  'La respuesta no es (A).',
  'No elijo la A.',
  'Ich wähle A nicht.',
  'Die falsche Antwort ist A.',
  '答案是A或B。',
  '정답은 A 또는 B입니다.',
  '(A) on väärin. Oikea vastaus on (D).',
])('%j chooses nothing', async (output) => {
  const verdict = await run(choice(), { output, expectedOutput: 'A' });
  expect(verdict).toEqual({ score: 0, reason: 'Expected A, got no single letter.' });
});

test("an expected output with no letter is the scorer's error", async () => {
  await expect(scoreOf(choice(), 'B', 1)).rejects.toMatchObject({ type: 'InvalidExpectedOutput' });
});

test.each([
  ['The answers are C and A.', 1],
  ['A, C', 1],
  ['A and C are correct.', 1],
  ['答案：AC', 1],
  ['정답은 A와 C입니다.', 1],
  ['Answer: (A) and (C)', 1],
  ['Answer: a, c', 1],
  ['The correct answers are:\nA) x\nC) y\n\nB) is no prime.', 1],
  [{ answer: ['A', 'C'] }, 1],
  ['Answer: A', 0],
  ['Answer: A or C', 0],
  ['Answer: A, B, C', 0],
  ['Answer: A, C or D', 0],
])('%j scores %i where A and C are both right', async (output, score) => {
  for (const expected of ['A, C', 'C and A', 'AC', ['A', 'C'], "['A', 'C']"]) {
    expect([expected, await scoreOf(choice(), output, expected)]).toEqual([expected, score]);
  }
});
