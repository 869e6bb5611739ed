import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { MIB, read, readFile, refusal } from './support';

const given = [
  { id: 1, input: [{ role: 'user', content: 'a ], "b" \\' }], expectedOutput: 7, metadata: { topic: 't' } },
  { input: 'Hi {{name}}', variables: { name: 'Ada' } },
];
const toLines = (rows) => rows.map((row) => JSON.stringify(row)).join('\n');

test.each([
  ['a.jsonl', toLines(given)],
  ['a.ndjson', `\uFEFF\r\n${toLines(given).replaceAll('\n', '\r\n \r\n')}\r\n`],
  ['a.json', JSON.stringify(given)],
  ['A.JSON', `\uFEFF\r\n${JSON.stringify(given, null, '\t').replaceAll('\n', '\r\n')}\r\n`],
  ['lines.json', toLines(given)],
  ['array.jsonl', JSON.stringify(given)],
])('%s reads like the same rows inline', async (name, text) => {
  expect(await readFile(name, text)).toEqual(await read(given));
});

test('any values come back as they were written, also across the pieces of the stream', () => {
  const value = fc.oneof(fc.string({ unit: fc.constantFrom(...'a"\\,[]{}\n😀') }), fc.integer(), fc.boolean());
  const inputs = fc.array(fc.array(fc.oneof(value, fc.dictionary(fc.constantFrom('a', ']', '"'), value))));
  return fc.assert(
    fc.asyncProperty(inputs, fc.nat(150), async (rest, shortBy) => {
      const written = ['x'.repeat(128 * 1024 - shortBy), ...rest];
      const rows = written.map((input) => ({ input }));
      for (const text of [toLines(rows), JSON.stringify(rows), JSON.stringify(rows, null, 1)]) {
        expect((await readFile('a.json', text)).map(({ input }) => input)).toEqual(written);
      }
    }),
    { seed: 32, numRuns: 30 },
  );
});

test("Python's numbers may straddle two pieces of an array, and Infinity is null only in metadata", async () => {
  for (let shortBy = 20; shortBy < 50; shortBy++) {
    const text = `[{"input":"${'x'.repeat(128 * 1024 - shortBy)}","a":Infinity,"b":[NaN,{"c":-Infinity}]}]`;
    expect((await readFile('a.json', text))[0].metadata).toEqual({ a: null, b: [null, { c: null }] });
  }
  const line = '{"input": "\uFEFFNaN", "expectedOutput": "4", "perplexity": Infinity}';
  for (const text of [line, `[${line}]`])
    expect(await readFile('a.jsonl', text)).toMatchObject([{ input: '\uFEFFNaN', metadata: { perplexity: null } }]);
  await expect(readFile('a.jsonl', '{"input":"1/0","expectedOutput":Infinity}')).rejects.toMatchObject(
    refusal('expectedOutput is Infinity'),
  );
});

test('escapes and characters of any width leave the rows of an array whole', async () => {
  const row = String.raw`{"id":null,"note":"é😀\ud83d\ude00\ud83d \ude00\u00e9\n\/","input":"a"}`;
  const rows = await readFile('a.json', `{"ü\\u00fc":[${row},\n${row}]}`, { rows: 'üü' });
  expect(rows).toMatchObject(Array(2).fill({ input: 'a', metadata: { note: JSON.parse(row).note } }));
});

test('an integer past 2^53 keeps its digits as text', async () => {
  const text = '{"id":12345678901234567891,"input":["\\" 12345678901234567891",1234567890123456,0.1234567890123456]}';
  expect(await readFile('a.jsonl', text)).toMatchObject([
    { id: '12345678901234567891', input: ['" 12345678901234567891', 1234567890123456, 0.1234567890123456] },
  ]);
});

test('a mapped key may be absent from some rows, but not from all', async () => {
  const text = toLines([{ q: 'a' }, { answer: 'b', q: 'c' }]);
  const rows = await readFile('a.jsonl', text, { input: 'q', expectedOutput: 'answer' });
  expect(rows.map(({ expectedOutput }) => expectedOutput)).toEqual([undefined, 'b']);
  await expect(readFile('a.jsonl', text, { input: 'q', expectedOutput: 'target' })).rejects.toMatchObject(
    refusal('there is no column "target". Columns found: "q"'),
  );
});

test('other keys join metadata, unless that would replace a value', async () => {
  const [row] = await readFile('a.jsonl', '{"input":"a","metadata":{"m":1},"__proto__":{"n":2}}');
  expect(JSON.stringify(row.metadata)).toBe('{"m":1,"__proto__":{"n":2}}');
  await expect(readFile('a.jsonl', '{"input":"a","metadata":{"m":1},"m":2}')).rejects.toMatchObject(
    refusal('"m" is both a column and a key of metadata'),
  );
});

test.each([
  ['{"input":"a"}\n\n{"input":"b"', 'line 3: the row is not valid JSON'],
  ['{"input":"a"}\n{"input": NaN}', 'line 2: input is missing: column "input" is null or NaN'],
  ['{"input":{"size":1e999}}', 'line 1: input.size is Infinity'],
  ['{"input":"a"}\n"b"', 'line 2: a row must be a JSON object, not a string'],
  ['{"input":"a"}\n{"other":"b"}', 'line 2: there is no column "input"'],
  ['{"input":null}', 'line 1: input is missing'],
  ['[\n{"id":1,"input":"a"},\n{"id":1,\n"input":"b"}]', 'line 3: id "1" repeats the id of line 2'],
  ['[{"input":"a"},\n{"input":"b"}', 'line 2: the JSON array is never closed'],
  ['[{"input":"a"}]\n[{"input":"b"}]', 'line 2: there is more text after the JSON array'],
  ['[{"input":"a},\n{"input":"b"}]', 'line 1: not valid JSON: a string is not closed'],
  ['[{"input":"a"}\n{"input":"b"}]', 'line 1: the row is not valid JSON'],
  [`{"input":${'['.repeat(100_000)}${']'.repeat(100_000)}}`, 'limit of 64 levels'],
  [`[{"input":"a"},\n{"input":\n'b'}]`, `line 3: the row is not valid JSON: it has an unexpected "'"`],
  ['[{"input":"a"},\n"b"]', 'line 2: a row must be a JSON object, not a string'],
  ['[{"input":"a"}] 1', 'there is more text after the JSON array'],
  ['[]', 'has no rows'],
])('refusal %# names the cause and the place', (text, message) =>
  expect(readFile('a.json', text)).rejects.toMatchObject(refusal(message)),
);

test('a line that never ends is refused for its size', () =>
  expect(readFile('a.jsonl', `{"input":"${'x'.repeat(25 * MIB)}`)).rejects.toMatchObject(
    refusal('line 1: the row is larger than the limit of 8 MiB'),
  ));
