import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { fromFile } from '../../src';
import { appendRows } from '../../src/datasets/append-rows';
import { datasetRowOfTrace } from '../../src/report/dataset-rows';
import { project } from '../support/project';
import { collect } from '../support/wait';

function fileOf(name, content) {
  const path = join(project().folder, name);
  if (content !== undefined) writeFileSync(path, content);
  return path;
}
async function* each(rows) {
  yield* rows;
}
const append = (path, ...rows) => appendRows(path, each(rows));
const row = { id: 'b', input: 'é; "x"\ny', expectedOutput: '-5' };
const line = JSON.stringify({ ...row, metadata: {} });
const traceRow = (...turns) => {
  const messages = turns.map((content, at) => ({ role: at === 0 ? 'system' : at % 2 ? 'user' : 'assistant', content }));
  return datasetRowOfTrace({ id: 't', input: turns.at(-1), output: 'wrong', trace: { messages } });
};

test.each([
  ['a.jsonl', '{"input":"a"}', `{"input":"a"}\n${line}\n`],
  ['a.json', '\ufeff{"input":"a"}\r\n', `\ufeff{"input":"a"}\r\n${line}\r\n`],
  ['a.json', '[{"input":"a"}]', `[{"input":"a"},${line}]`],
  ['a.json', '[ ]\n', `[\n  ${line}\n]\n`],
  ['a.json', undefined, `[\n  ${line}\n]\n`],
  [
    'a.json',
    '[\r\n\t{\r\n\t\t"Input": "a"\r\n\t}\r\n]\r\n',
    `[\n\t{\n\t\t"Input": "a"\n\t},\n\t{\n\t\t"id": "b",\n\t\t"Input": ${JSON.stringify(row.input)},\n\t\t"expectedOutput": "-5",\n\t\t"metadata": {}\n\t}\n]\n`.replaceAll(
      '\n',
      '\r\n',
    ),
  ],
  ['a.csv', undefined, 'id,input,expectedOutput\nb,"é; ""x""\ny",-5\n'],
  [
    'a.csv',
    '\ufeffTests\r\nInput;note;Expected Output;ID\r\na;;;',
    '\ufeffTests\r\nInput;note;Expected Output;ID\r\na;;;\r\n"é; ""x""\ny";;-5;b\r\n',
  ],
  ['a.tsv', 'id\tinput\texpected_output\n', 'id\tinput\texpected_output\nb\t"é; ""x""\ny"\t-5\n'],
])('%s keeps its layout: %j', async (name, before, after) => {
  const path = fileOf(name, before);
  expect(await append(path, row, row)).toEqual({ added: 1, present: 1, differing: [] });
  expect(await append(path, { ...row, expectedOutput: '6' })).toEqual({ added: 0, present: 1, differing: ['b'] });
  expect(readFileSync(path, 'utf8')).toBe(after);
  expect((await collect(fromFile(path))).at(-1)).toMatchObject(row);
});

test.each(['utf-16le', 'utf-16be'])('%s stays so', async (encoding) => {
  const bytes = Buffer.from('\ufeff[{"input":"a"}]\r\n', 'utf16le');
  const path = fileOf('a.json', encoding === 'utf-16be' ? bytes.swap16() : bytes);
  await append(path, row);
  expect(await collect(fromFile(path, { encoding }))).toMatchObject([{ input: 'a' }, row]);
});

test.each([[{}], [{ json: ['input'] }]])('default ids count, in a file read with %j', async (options) => {
  const [short, long] = ['input\n[1]\n[1]\n', 'input\n[1]\n[1]\n[2]\n'].map((text) => fileOf('a.csv', text));
  const rows = await collect(fromFile(long, options));
  expect(await append(short, ...rows)).toMatchObject({ added: 1, present: 2 });
  expect(await collect(fromFile(short, options))).toEqual(rows);
});

test("a file of questions gets a trace's question, and no column gets its answer", async () => {
  const path = fileOf('a.csv', 'id,input,output,traceId\n,a,right,\n');
  await append(path, traceRow('Be kind.', 'Why?'));
  expect(readFileSync(path, 'utf8')).toBe('id,input,output,traceId\n,a,right,\nt,Why?,,t\n');
});

test("a new table gets a trace's question", async () => {
  const path = fileOf('a.tsv');
  await append(path, traceRow('Be kind.', 'Why "so"?'));
  expect(readFileSync(path, 'utf8')).toBe('id\tinput\texpectedOutput\nt\tWhy "so"?\t\n');
});

test('columns of JSON take a conversation and its metadata', async () => {
  const path = fileOf('a.csv', 'id,input,metadata\na,[1],\n');
  const added = traceRow('Be kind.', 'Hi', 'Hello', 'Why?');
  await append(path, added);
  expect((await collect(fromFile(path, { json: ['input', 'metadata'] })))[1]).toEqual(added);
});

test.each([
  ['a.csv', 'input\na\n', { id: 'b', input: 'b' }, 'no column "id"'],
  ['a.csv', 'id,input\n', row, 'no column "expectedOutput"'],
  ['a.csv', 'id,input\n', { id: 'b', input: 'b', metadata: { level: 'hard' } }, 'no column "level"'],
  ['a.csv', 'id,input\n', { id: 'b', input: 'b', variables: { x: 1 } }, 'no column "variables"'],
  ['a.csv', 'id,input\n', { id: 'b', input: ' =1+1' }, 'formula'],
  ['a.csv', 'id,input\na,a\n', traceRow('Be kind.', 'Hi', 'Hello', 'Why?'), 'a conversation'],
  ['a.tsv', 'id\tinput\n', { id: 'b', input: ' ' }, 'input is missing'],
  ['a.csv', 'question,answer\na,b\n', row, 'no option but json'],
  ['a.csv', Buffer.from('id,input\na,é\n', 'latin1'), row, 'not UTF-8'],
  ['a.json', '[{"input":"a"}', row, 'never closed'],
  ['a.xlsx', '', row, 'workbook'],
  ['a.jsonl.gz', '', row, 'gzip'],
])('%s with %j is left as it is for %j', async (name, before, refused, cause) => {
  const path = fileOf(name, before);
  const fitting = cause.includes('"id"') ? [] : [{ id: 'fits', input: 'fits' }];
  await expect(append(path, ...fitting, refused)).rejects.toThrow(cause);
  expect(readFileSync(path)).toEqual(Buffer.from(before));
  expect(readdirSync(join(path, '..')).filter((other) => other.includes(name))).toEqual([name]);
});

test('writers take turns, through a link too, and the file keeps its mode', async () => {
  const path = fileOf('a.json', '[]');
  chmodSync(path, 0o600);
  symlinkSync(path, `${path}.link.json`);
  const paths = [path, `${path}.link.json`, path];
  await Promise.all(paths.map((each, at) => append(each, row, { id: at, input: 'x' })));
  expect((await collect(fromFile(path))).map(({ id }) => id).sort()).toEqual(['0', '1', '2', 'b']);
  expect([statSync(path).mode & 0o777, lstatSync(paths[1]).isSymbolicLink()]).toEqual([0o600, true]);
});

test("the file is untouched until the end, and an editor's save is not overwritten", async () => {
  const path = fileOf('a.jsonl', '{"input":"a"}\n');
  async function* rows() {
    yield row;
    expect(readFileSync(path, 'utf8')).toBe('{"input":"a"}\n');
    writeFileSync(path, '{"input":"edited"}\n');
  }
  await expect(appendRows(path, rows())).rejects.toThrow('Something else changed');
  expect(readFileSync(path, 'utf8')).toBe('{"input":"edited"}\n');
});
