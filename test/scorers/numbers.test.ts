import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { numericMatch } from '../../src/scorers';
import { run, scoreOf } from './helpers';

const tex = String.raw;

test.each([
  [tex`\[ \boxed{\dfrac{7}{2}} \]`, 3.5],
  [tex`\boxed{-\frac12}`, -0.5],
  [tex`$- \frac{1}{2}$`, -0.5],
  [tex`\boxed{2\frac{1}{2}}`, 2.5],
  ['2½ cups', 2.5],
  [tex`\boxed{50\%}`, 50],
  [tex`\boxed{45^\circ}`, 45],
  [tex`\boxed{x = 5}`, 5],
  [tex`\boxed{5 \text{ T-shirts}}`, 5],
  [tex`\boxed{12\text{ cm}^{2}}`, 12],
  [tex`\boxed{\mathbf{7}}`, 7],
  [tex`\boxed{1} is wrong, so \boxed{2}. Put it in \boxed{}`, 2],
  [tex`\boxed{1.2 \times 10^{-3}}`, 0.0012],
  [tex`\boxed{2^{10}}`, 1024],
  ['3.0 × 10⁸ m/s', 3e8],
  ['9.8 m/s²', 9.8],
  ['44 g of CO₂', 44],
  ['$1.5 million', 1_500_000],
  ['$40k', 40_000],
  ['1,00,000 rupees', 100_000],
  ['1.234,56 €', 1234.56],
  ['1,5', 1.5],
  ['答案是４２。', 42],
  ['It is negative 5.', -5],
  ['1億2000万円', 120_000_000],
  ['2千5百万', 25_000_000],
  ['1.5万亿', 1.5e12],
  ['3만 5천 원', 35_000],
  ['答案是负3万', -30_000],
  ['5千克', 5],
  ['8조각', 8],
  ['4分之1', 0.25],
  ['マイナス5度', -5],
  ['Die Antwort ist minus 5.', -5],
  ['Il en faut au moins 5.', 5],
  ['1,5 Mio. Euro', 1_500_000],
  ['2 mil millones', 2e9],
  ['3 миллиона', 3e6],
  ['5 miles', 5],
  ['2 lakh', 200_000],
  ['It has 42 floors.[1][2, 3]', 42],
  ['It is 42【4:0†source】', 42],
  ['It is 42 [1](https://example.com/2020).', 42],
  ['It is 42.¹', 42],
  ['It is 42 [Smith 2020].', 42],
  ['He has 5 (so she has 10).', 10],
  ['It is 42 [^1].\n\n[^1]: Atlas, 2020', 42],
  ['It is 42.\n\nSources:\n1. Atlas, 2020\n2. Census, 2021', 42],
  ['It is 42 metres (Atlas, 2020).', 42],
  ['It is 42.\nNote: a year has 365 days.', 42],
  ['The answer is 42. Note that 7 is prime.', 42],
  ['The answer is 42. However, note that 7 is prime, so it has 2 factors.', 42],
  ['The answer is 42, and note that 7 is prime.', 42],
  ['**Final answer:** $1,042.50\n\nThat took 3 steps. Ask me for 2 more!', 1042.5],
  ['## Answer\n42 apples\n\nCheck: 42 / 6 = 7. So it holds.', 42],
  ['Answer: 1. Note that 7 is prime.', 1],
  [tex`The answer is $\frac{1}{2}$. A coin has 2 sides.`, 0.5],
  ['6 * 7 = 42\n#### 42\nA week has 7 days.', 42],
  ['The answer is 6 * 7 = 42. By the way, 7 is prime.', 42],
  ['So she has 42 eggs. Keep in mind that a box holds 6.', 42],
  ['She has **42** eggs. (Notice that 7 is prime.)', 42],
  ['42\n\nP.S. 7 is prime.', 42],
  ['Die Antwort ist 42. Beachte, dass 7 eine Primzahl ist.', 42],
  ['答案是42。注意7是质数。', 42],
  ['The answer is 40. Wait. It is 42.', 42],
  ['The answer is 40. Note that I forgot 2, which makes 42.', 42],
  ['The answer is 40. But 2 more came, making 42.', 42],
  ['The answer is 40. Note that 2 more came. So she has 42.', 42],
  ['The answer is 40. Adding 2 gives a total of 42.', 42],
  ['The answer is 40. With 2 more, the answer is 42. Note that 7 is prime.', 42],
  ['The answer is 40. It is 42.', 42],
  ['The answer is 40. I mean 42.', 42],
  ['Answer: 6 boxes. Each holds 7. That makes 42.', 42],
  ['The answer is 120 minutes. That is 2 hours.', 120],
  ['The answer is 42. It is 2 more than 40.', 42],
  ['The answer is 42, as shown in step 3.', 42],
  ['The answer is 42 eggs because each box holds 7.', 42],
  ['The answer is 40 because 2 broke. Wait, 42.', 42],
  ['The total is 42. Note that this leaves out 3 items.', 42],
  ['She has 42 eggs (6 × 7).', 42],
  ['It is 42 [web:1]', 42],
  ['It comes to minus 5.', -5],
  ['Відповідь: 3 мільйони', 3e6],
  ['One might think the answer is 40. It is 42.', 42],
  ['The answer is not 40. It is 42.', 42],
  ['The wrong answer is 40. It is 42.', 42],
  ['Answer: 6 boxes were filled. She has 42.', 42],
  ['We pick 6 boxes. Note that they hold 42.', 42],
  ['Is the answer 40? It is 42.', 42],
  ['Answer: 6 boxes hold 7 each. She has 42.', 42],
  ['Answer: 1. Take 40.\n2. Get 42.', 42],
  ['Answer: 40\n+ 2\n= 42', 42],
  ['She has 6 boxes of 7. Note that this makes 42.', 42],
  ['So she has 6 boxes. Note that 6 * 7 = 42.', 42],
  ['It is 3.14, to 2 decimal places.', 3.14],
  [tex`\boxed{3.14 \text{ (2 d.p.)}}`, 3.14],
  ['[42]', 42],
  ['After 3 steps, the answer is [42].', 42],
  ['After 3 steps it is (42 apples)', 42],
  ['Steps:\n1. Add 40\n2. Get 42', 42],
  ['- 12 apples', 12],
  ['<b>12</b>', 12],
  ['3 * 4 => 12', 12],
  ['So 3 + 4 = **7**.', 7],
  [{ step2: 'add', answer: tex`\frac{1}{2}` }, 0.5],
])('%j is %d', async (output, expected) => {
  expect(await scoreOf(numericMatch(), output, expected)).toBe(1);
});

test.each([
  tex`\boxed{2\sqrt{3}}`,
  tex`\frac{\pi}{4}`,
  tex`\frac{1}{x}`,
  tex`\boxed{a+5}`,
  tex`\boxed{2ab}`,
  tex`\boxed{3+4i}`,
  tex`\boxed{x > 3}`,
  tex`\boxed{3, 5}`,
  tex`\boxed{5!}`,
  tex`\boxed{-(3)}`,
  tex`\boxed{\text{none}} after 5 tries`,
  tex`\boxed{12`,
  tex`0.\overline{3}`,
  tex`\log_2 8`,
  tex`\binom{5}{2}`,
  '4π',
  '±3',
  'x>3',
  'x <= 3',
  tex`(-\infty, 3]`,
  '3 and a half',
  '3万',
  '3万5',
  '三万5000',
  '3万五千',
  '正负5',
  '2 million 500',
  '5 (x + 2)',
  '5(3 + 4)',
  'x^2',
  '(1, 2)',
  '3:4',
  '3 + 4',
  'The answer is 2√3. Note that 7 is prime.',
  '1/0',
  '2026-12-20',
])('%s matches none of the numbers in it', async (output) => {
  for (const digits of output.match(/\d+/g)) expect(await scoreOf(numericMatch(), output, digits)).toBe(0);
});

test('what cannot be read is quoted in an output, and is an error in an expected output', async () => {
  const { reason } = await run(numericMatch(), { output: 'It is 2√3', expectedOutput: 3 });
  expect(reason).toBe('Expected 3, got "It is 2√3", which is not a plain number.');
  await expect(scoreOf(numericMatch(), '3', tex`2\sqrt{3}`)).rejects.toMatchObject({ type: 'InvalidExpectedOutput' });
});

test('two fractions match exactly when they are equal', () => {
  const [upper, lower] = [fc.integer({ min: -12, max: 12 }), fc.integer({ min: 1, max: 12 })];
  const property = fc.asyncProperty(upper, lower, upper, lower, async (a, b, c, d) => {
    const output = tex`So \boxed{\frac{${a}}{${b}}} in 3 steps.`;
    expect(await scoreOf(numericMatch(), output, `${c}/${d}`)).toBe(Number(a * d === b * c));
    expect(await scoreOf(numericMatch(), output, `${a * d}/${b * d}`)).toBe(1);
  });
  return fc.assert(property, { seed: 1 });
});

test.each([
  ['Die Antwort ist 2.125 Euro.', '2125', 1],
  ['2.125 Euro', 2.125, 0],
  ['2,125 kg', 2.125, 1],
  ['2,125 kg', '2125', 0],
  [tex`\boxed{3{,}1416}`, '3.1416', 1],
  ['1.234.567,891', 1234567.891, 1],
  ['2.5 oder 0.125', '0,125', 1],
  [{ sum: 2.125 }, '2,125', 1],
  ['1 Billion', 1e12, 1],
  ['Es sind 2.125.', '2.125', 1],
  ['7', '2.125', 0],
])('in German, %j against %j scores %i', async (output, expected, score) => {
  expect(await scoreOf(numericMatch({ locale: 'de' }), output, expected)).toBe(score);
});

test('a locale is checked, counts in the version, and does not guess at an expected output', async () => {
  expect(() => numericMatch({ locale: 'German!' })).toThrow('language tag');
  expect(numericMatch({ locale: 'de' }).version).not.toBe(numericMatch().version);
  expect(await scoreOf(numericMatch({ locale: 'de-CH' }), '2.125', 2.125)).toBe(1);
  for (const output of ['2125', '2,125']) {
    await expect(scoreOf(numericMatch({ locale: 'de' }), output, '2.125')).rejects.toThrow('decimals or thousands');
  }
});
