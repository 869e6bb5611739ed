import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from '@jest/globals';
import { fileSourceOf } from '../../src/datasets/dataset';
import { fromFile } from '../../src/datasets/from-file';
import { baseDir, fixture, pairsOf, read, readFile, readFixture, refusal } from './support';

const SUMS = [
  ['2+2', '4'],
  ['3+3', '6'],
];
const user = { role: 'user', content: 'Capital of Peru?' };

describe('gzip', () => {
  test('is unpacked by its extension, in any format and in several parts', async () => {
    expect(pairsOf(await readFixture('rows.jsonl.gz'))).toEqual([SUMS[0]]);
    const parts = Buffer.concat([gzipSync('input,expectedOutput\r\n2+2,4\r\n'), gzipSync('3+3,6')]);
    expect(pairsOf(await readFile('a.CSV.GZ', parts))).toEqual(SUMS);
  });

  test.each([
    [readFileSync(fixture('rows.jsonl.gz')).subarray(0, -6), 'cut short'],
    ['{"input":"a"}', 'take .gz off its name'],
  ])('that is broken is refused (%#)', (content, message) =>
    expect(readFile('a.jsonl.gz', content)).rejects.toMatchObject(refusal(message)),
  );
});

describe('a table with no header', () => {
  const options = { columns: ['q', 'a'], input: 'q', expectedOutput: 'a' };

  test('keeps its first row', async () => {
    const columns = ['q', 'a', 'b', 'c', 'd', 'key'];
    expect(await readFixture('headerless.csv', { columns, input: 'q', expectedOutput: 'key' })).toMatchObject([
      { input: 'What is 2+2?', expectedOutput: 'B', metadata: { a: '3', d: '6' } },
      { expectedOutput: 'A' },
    ]);
  });

  test.each(['\ufeff2+2;4\r\n\r\n3+3;6', '2+2\t4\n3+3\t6\n', '2+2, 4\n3+3, "6"\n', 'Q,A\n2+2,4,\n3+3,6,\n'])(
    'is read from %j',
    async (text) => expect(pairsOf(await readFile('a.csv', text, options))).toEqual(SUMS),
  );

  test.each([
    ['Sums,\n2+2,4', 'line 1: the first row has only one cell with text'],
    ['2+2,4\n3+3,6,7', 'line 2: the row has 3 cells but the columns option has 2'],
    ['1,5;2', 'Set the delimiter option'],
  ])('%j is refused', (text, message) =>
    expect(readFile('a.csv', text, options)).rejects.toMatchObject(refusal(message)),
  );

  test('is told of the option', () =>
    expect(readFixture('headerless.csv', { input: 'q' })).rejects.toMatchObject(refusal('the columns option')));
});

describe('rows under a key', () => {
  const examples = SUMS.map(([input, expectedOutput]) => ({ input, expectedOutput }));
  const deep = JSON.stringify({ note: '"test": [', train: [{ test: [{}] }], splits: { test: examples } }, null, 2);

  test('are found by a name or a path, and nowhere else', async () => {
    expect(pairsOf(await readFixture('wrapped.json', { rows: 'examples', expectedOutput: 'target' }))).toEqual(SUMS);
    expect(pairsOf(await readFile('a.json', deep, { rows: 'splits.test' }))).toEqual(SUMS);
    await expect(readFile('a.json', deep, { rows: 'test' })).rejects.toMatchObject(refusal('"train", "splits.test"'));
  });

  test('are named when the option is missing', async () => {
    const hint = refusal('under "examples", set the rows option');
    await expect(readFixture('wrapped.json')).rejects.toMatchObject(hint);
    await expect(readFile('a.json', JSON.stringify({ examples }, null, 2))).rejects.toMatchObject(hint);
  });
});

test('a dotted path reaches into objects, lists and json cells, and the rest stays in metadata', async () => {
  const item = { input: 'item.question', expectedOutput: 'item.answer' };
  expect(pairsOf(await readFixture('nested.jsonl', item))).toEqual([['Capital of Peru?', 'Lima']]);

  const line = '{"item":{"question":"{{item.city}}?","city":"Lima","level":2},"answers":["a","b"]}';
  const [row] = await readFile('a.jsonl', line, { ...item, expectedOutput: 'answers.0', variables: ['item.city'] });
  expect([row.expectedOutput, row.variables, row.metadata]).toEqual([
    'a',
    { item: { city: 'Lima' } },
    { item: { level: 2 }, answers: ['a', 'b'] },
  ]);

  const cell = `item\n"{'question': '2+2', 'answer': '4'}"`;
  expect(pairsOf(await readFile('a.csv', cell, { ...item, json: ['item'] }))).toEqual([SUMS[0]]);
  expect(pairsOf(await readFile('a.csv', 'item.question,item.answer\n2+2,4', item))).toEqual([SUMS[0]]);
});

describe('a chat', () => {
  const chat = (...messages) => readFile('a.jsonl', JSON.stringify({ messages }), { conversation: 'messages' });

  test('expects its final reply, which the task never sees', async () => {
    expect(pairsOf(await readFixture('chat.jsonl', { conversation: 'messages' }))).toEqual([[[user], 'Lima']]);
    const shareGpt = await chat({ from: 'human', value: user.content }, { from: 'gpt', value: 'Lima' });
    expect(pairsOf(shareGpt)).toEqual([[[user], 'Lima']]);
    expect(pairsOf(await chat(user))).toEqual([[[user], undefined]]);

    const call = { function: { name: 'atlas', arguments: '{"land":"Peru"}' } };
    const [row] = await chat(user, { role: 'assistant', content: null, tool_calls: [call] });
    expect(row.expectedOutput).toEqual([{ name: 'atlas', arguments: { land: 'Peru' } }]);
  });

  test('needs messages before the reply', async () => {
    await expect(chat({ role: 'assistant', content: 'Hi' })).rejects.toMatchObject(refusal('line 1: input is missing'));
    await expect(chat('Hi')).rejects.toMatchObject(refusal('must be a list of messages'));
  });
});

test.each([
  ['a.parquet', '', 'is Parquet'],
  ['a.yml', '', 'is YAML'],
  ['a.xls', '', 'Save it as .xlsx'],
  ['a.json', '{"input":{"0":"a","1":"b"},"answer":{"0":1,"1":2}}', `to_json(orient='records')`],
])('%s is refused with what to do', (name, content, message) =>
  expect(readFile(name, content)).rejects.toMatchObject(refusal(message)),
);

test('for await filters and joins files, and rows keep the ids of the whole file', async () => {
  const whole = await readFile('first.csv', 'input,level\na,easy\na,hard\nb,hard');
  writeFileSync(join(baseDir, 'second.jsonl'), '{"input":"b"}');
  async function* joined() {
    for await (const row of fromFile('first.csv')) if (row.metadata.level === 'hard') yield row;
    yield* fromFile('second.jsonl');
  }
  expect((await read(joined())).map(({ id }) => id)).toEqual([whole[1].id, whole[2].id, `${whole[2].id}-2`]);
});

describe('the row limit', () => {
  test.each([
    ['a.csv', (rows) => `input\n${rows.join('\n')}`, {}],
    ['a.csv', (rows) => `Title\ninput,n\n${rows.map((row) => `"${row}\n",1\n\ninput,n\n`).join('')}`, {}],
    ['a.tsv', (rows) => rows.join('\r'), { columns: ['input'] }],
    ['a.jsonl', (rows) => rows.map((row) => `{"input":{"text":"${row}"}}\n`).join(''), {}],
    ['a.json', (rows) => JSON.stringify({ rows: rows.map((input) => ({ input })) }), { rows: 'rows' }],
  ])('is told exactly for %s (%#)', async (name, textOf, options) => {
    writeFileSync(join(baseDir, name), textOf(['one', 'two', 'three']));
    const context = { baseDir, signal: new AbortController().signal };
    const exceeds = (limit) => fileSourceOf(fromFile(name, options)).hasMoreRows(limit, context);
    expect([await exceeds(2), await exceeds(3)]).toEqual([true, false]);
  });

  test('refuses a file before its first row, unless only some rows are wanted', async () => {
    const rows = gzipSync(`{"input":"a"}\n${'{}\n'.repeat(1_000_000)}`);
    await expect(readFile('a.jsonl.gz', rows)).rejects.toMatchObject(refusal('limit of 1,000,000'));
    expect(await read(fromFile('a.jsonl.gz'), { limit: 1 })).toHaveLength(1);
  });
});
