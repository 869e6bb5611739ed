import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parseCell } from '../../src/datasets/parse-cell';
import { readFile, readFixture, refusal } from './support';

const parse = (text) => parseCell(text, 'cell', 'a.csv line 2');

test('a list that pandas wrote is read in a json column', async () => {
  const [row] = await readFixture('pylist.csv', { input: 'question', json: ['contexts'] });
  expect(row.metadata.contexts).toEqual(['We open at nine.', 'We close at five.']);
});

test('NaN is null, except inside a text', async () => {
  expect((await readFixture('nan.jsonl')).map(({ metadata }) => metadata.level)).toEqual([1, null]);
  const [row] = await readFile('a.jsonl', '{"input":"\\"NaN\\" or Infinity\\\\","scores":[NaN]}');
  expect(row).toMatchObject({ input: '"NaN" or Infinity\\', metadata: { scores: [null] } });
});

test.each([
  [String.raw`["it's", 'a "b"', 'c\'d\n\xa0\u200b\U0001f600\\']`, ["it's", 'a "b"', "c'd\n\xa0\u200b😀\\"]],
  [`{'a': (1,), 2: [True, False, None, nan, -1.5e-07]}`, { a: [1], 2: [true, false, null, null, -1.5e-7] }],
  [`{'ids': array(['a', 'b'], dtype=object), 'p': np.float64(0.5)}`, { ids: ['a', 'b'], p: 0.5 }],
  [`('x', 12345678901234567890)`, ['x', '12345678901234567890']],
  ['True', true],
])('%s is read', (text, value) => expect(parse(text)).toEqual(value));

test.each([
  [`['a' 'b']`, 'call .tolist()'],
  [`['a', 'b`, 'it ends too soon'],
  [`[open('a')]`, 'character 2 is unexpected'],
  ['('.repeat(100_000), 'limit of 64 levels'],
])('refusal %# names the cause', (text, message) =>
  expect(() => parse(text)).toThrow(expect.objectContaining(refusal(message))),
);

function repr(value) {
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (typeof value === 'number') return String(value);
  if (typeof value === 'string') return `'${value.replace(/['\\]/g, '\\$&').replaceAll('\n', '\\n')}'`;
  if (Array.isArray(value)) return `[${value.map(repr).join(', ')}]`;
  return `{${Object.entries(value).map(([key, item]) => `${repr(key)}: ${repr(item)}`)}}`;
}

test('any value comes back from its repr', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, false, 0.25),
      fc.integer(),
      fc.string({ unit: fc.constantFrom(...`a'"\\\n,]é😀`) }),
      fc.array(tie('value'), { maxLength: 4 }),
      fc.dictionary(fc.string(), tie('value'), { maxKeys: 4 }),
    ),
  }));
  fc.assert(
    fc.property(value, (given) => JSON.stringify(parse(repr(given))) === JSON.stringify(given)),
    { seed: 1 },
  );
});
