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
  'x^2',
  '(1, 2)',
  '3:4',
  '3 + 4',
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
