import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { fromFile } from '../../src/datasets/from-file';
import { renderedRow } from '../../src/datasets/template';
import { baseDir, read, readFile, refusal } from './support';

describe('columns', () => {
  test("are found by a row's own names only when input is not mapped", async () => {
    const text = 'ID,Input,Expected Output,variables\n1,a,b,{}\n';
    expect(await readFile('a.csv', text)).toEqual([
      { id: '1', index: 0, input: 'a', expectedOutput: 'b', variables: {}, metadata: {} },
    ]);
    const [{ metadata }] = await readFile('a.csv', text, { input: 'input' });
    expect(metadata).toEqual({ ID: '1', 'Expected Output': 'b', variables: '{}' });
  });

  test('json parses the cells of those columns alone', async () => {
    const text = 'input,tags,count\n"{""a"":1}",[2],3\n';
    expect(await readFile('a.csv', text, { json: ['input', 'tags'] })).toMatchObject([
      { input: { a: 1 }, metadata: { tags: [2], count: '3' } },
    ]);
    await expect(readFile('a.csv', `${text}1,[2,3\n`, { json: ['tags'] })).rejects.toMatchObject(
      refusal('line 3: column "tags" is not valid JSON'),
    );
  });

  test('a cell is a template only for the columns mapped as variables', async () => {
    const [row] = await readFile('a.csv', 'input,City,topic\n{{city}} {{topic}},Oslo,t\n', { variables: ['city'] });
    expect(renderedRow(row, {}).input).toBe('Oslo {{topic}}');
  });
});

describe('encodings', () => {
  test.each([
    ['windows-1252', Buffer.from('input\n\x93caf\xe9\x94 \x80\n', 'latin1'), '“café” €'],
    ['utf-16le', Buffer.from('\uFEFFinput\ncafé\n', 'utf16le'), 'café'],
    ['utf-16le', Buffer.from('input\ntea\n', 'utf16le'), 'tea'],
  ])('%s is refused with the name of the option that reads it', async (encoding, bytes, input) => {
    await expect(readFile('a.csv', bytes)).rejects.toMatchObject(refusal('set the encoding option'));
    expect(await readFile('a.csv', bytes, { encoding })).toMatchObject([{ input }]);
  });
});

test('format and delimiter override the extension and the header', async () => {
  await expect(readFile('a.txt', 'input:n\na:1\n')).rejects.toMatchObject(refusal('set the format option'));
  expect(await read(fromFile('a.txt', { format: 'csv', delimiter: ':' }))).toMatchObject([{ metadata: { n: '1' } }]);
});

test('a missing file or a folder is named in full', async () => {
  await expect(read(fromFile('gone.csv'))).rejects.toMatchObject(
    refusal(`${join(baseDir, 'gone.csv')}: there is no such file`),
  );
  await expect(read(fromFile('.', { format: 'csv' }))).rejects.toMatchObject(refusal('it is a folder'));
});

test.each([
  ['a.csv', 'input\n', 'a\n'],
  ['a.jsonl', '', '{"input":"a"}\n'],
])('%s is streamed: its first rows come before a bad byte far below is seen', async (name, header, line) => {
  const bytes = Buffer.from(`${header}${line.repeat(200_000)}\xff`, 'latin1');
  expect(await readFile(name, bytes, {}, { limit: 2 })).toHaveLength(2);
});

test.each([
  [{ expected: 'a' }, 'expected'],
  [{ encoding: 'ansi' }, 'encoding: must be an encoding'],
  [{ delimiter: '"' }, 'delimiter: must be text with no quote'],
])('the options %j are refused on construction', (options, message) => {
  expect(() => fromFile('a.csv', options)).toThrow(message);
});
