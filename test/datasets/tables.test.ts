import { describe, expect, test } from '@jest/globals';
import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { fromFile } from '../../src/datasets/from-file';
import { describeWithSamples, samplePath } from '../support/shared';
import { MIB, read, readFile, refusal } from './support';

const columns = { id: 'id', input: 'question', expectedOutput: 'answer' };
const table = [
  ['id', 'question', 'answer', 'topic'],
  ['007', 'Say "café", then\n\nstop', '1,000', 'a;b'],
  ['8', 'Fill {{x}}', '', 'true'],
];
const clean = stringify(table);
const body = stringify(table.slice(1));
const rows = [
  { id: '007', index: 0, input: 'Say "café", then\n\nstop', expectedOutput: '1,000', metadata: { topic: 'a;b' } },
  { id: '8', index: 1, input: 'Fill {{x}}', expectedOutput: '', metadata: { topic: 'true' } },
];
const inputsOf = async (...args) => (await readFile(...args)).map(({ input }) => input);

describe('files as people save them', () => {
  test.each([
    ['nothing special', clean],
    ['a byte-order mark', `\uFEFF${clean}`],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['CR', clean.replaceAll('\n', '\r')],
    ['no last line end', clean.trimEnd()],
    ['semicolons', stringify(table, { delimiter: ';' })],
    ['tabs', stringify(table, { delimiter: '\t' })],
    ['a space after each comma', stringify(table, { delimiter: ', ', quoted_match: ',' })],
    ['every cell quoted', stringify(table, { quoted: true, quoted_empty: true })],
    ["Excel's sep= line", `sep=;\n${stringify(table, { delimiter: ';' })}`],
    ['a title', `"Support" set, March,,\nQuestion\n\n${clean}`],
    ['blank rows', `\n,,,\n${stringify([table[0], [], table[1], ['', ' ', '', ''], table[2]])}\n\n`],
    ['header case and spaces', ` ID ,Question , ANSWER,topic\n${body}`],
    ['a no-break space before the header', `\u00A0${clean}`],
    ['empty last columns', stringify(table.map((row) => [...row, '', '']))],
    ['a repeated header', stringify([table[0], table[1], table[0], table[2]])],
  ])('%s', async (_, text) => {
    expect(await readFile('a.csv', text, columns)).toEqual(rows);
  });

  test('a title with a comma above a header with one mapped column', async () => {
    expect(await inputsOf('a.csv', 'Support set, March\ninput,topic\na,b\n')).toEqual(['a']);
  });

  test('one column, with cells that hold other delimiters or its name', async () => {
    expect(await inputsOf('a.csv', 'Title\ninput\na;b\ninput\nc|input\n')).toEqual(['a;b', 'input', 'c|input']);
  });

  test('quotes inside unquoted cells, spaces around text and a NUL stay', async () => {
    expect(await inputsOf('a.csv', 'n,input\n1,5" disk\n2, a \n3,a\0b\n')).toEqual(['5" disk', ' a ', 'a\0b']);
    expect(await inputsOf('a.tsv', 'input\tn\n"Hi" she said\t1\n')).toEqual(['"Hi" she said']);
  });

  test('a code fence around the table is no row', async () => {
    expect(await inputsOf('a.csv', '```csv\ninput,note\na,b\n```\n')).toEqual(['a']);
  });

  test('a row may leave off last cells that are not mapped', async () => {
    expect(await readFile('a.csv', 'input,note\na\n')).toMatchObject([{ input: 'a', metadata: { note: '' } }]);
  });

  test('characters and line ends that straddle the pieces of the stream', async () => {
    for (const padding of ['', 'x', 'xx', 'xxx', 'xxxx']) {
      const text = `input\r\n"a${padding}${'€\r\n'.repeat(30_000)}"\r\n`;
      expect(await inputsOf('a.csv', text)).toEqual([`a${padding}${'€\n'.repeat(30_000)}`]);
    }
  });

  test('any cells come back as they were written', () => {
    const cell = fc.string({ unit: fc.constantFrom(...'a0 ,;|"\t\né😀') });
    const records = fc.array(
      fc.tuple(
        cell.filter((text) => text.trim() !== ''),
        cell,
      ),
      { minLength: 1 },
    );
    const layout = fc.record({ delimiter: fc.constantFrom(...',;\t|'), quoted: fc.boolean(), bom: fc.boolean() });
    return fc.assert(
      fc.asyncProperty(records, layout, async (written, options) => {
        const found = await readFile('a.csv', stringify([['input', 'expected_output'], ...written], options));
        expect(found.map((row) => [row.input, row.expectedOutput])).toEqual(written);
      }),
      { seed: 31, numRuns: 200 },
    );
  });
});

test.each([
  ['id,prompt,answer\n1,a,b\n', 'a.csv: there is no column "question". Columns found: "id", "prompt", "answer"'],
  ['Title\nn;q\n1;a\n', 'Columns found: "n", "q"'],
  ['id,question,answer,id\n', 'line 1: two columns are named "id"'],
  ['id,QUESTION,Question,answer\n1,a,b,c\n', '"question" could mean any of the columns "QUESTION", "Question"'],
  [`Title\n\n${clean}\n9, ,b,c\n`, 'a.csv line 9: input is missing: column "question" is empty'],
  [`${clean}007,a,b,c\n`, 'a.csv line 6: id "007" repeats the id of line 2'],
  ['id, question, answer\n\n \n1, , b\n', 'line 4: input is missing'],
  [`${clean}9,a,1,000,c\n`, 'line 6: the row has 5 cells but the header has 4'],
  [`${clean}9,a\n`, 'line 6: the row has 2 cells but the header has 4'],
  [`${clean}9,"a,b,c\n10,a,b,c\n`, 'line 6: a cell starts with a quote that is never closed'],
  [`${clean}9,"a,b,c\n10,"a,b,c\n`, 'line 6: a cell goes on after its closing quote'],
  ['id,question,answer\n', 'a.csv has no rows'],
  ['', 'a.csv has no rows'],
])('refusal %# names the cause and the place', (text, message) =>
  expect(readFile('a.csv', text, columns)).rejects.toMatchObject(refusal(message)),
);

describe('quotes in a TSV file', () => {
  const header = 'id\tquestion\tanswer\n';
  const joined = `${header}1\t"Go on, he said\tyes\n2\tShe stayed.\tyes\n3\tThen he left."\tno\n4\tIt rained.\tno\n`;
  const unclosed = `${header}1\t"Go on, he said\tyes\n2\tShe said "no" twice.\tno\n`;
  const questions = async (text, quotes) =>
    (await readFile('a.tsv', text, { ...columns, quotes })).map(({ input }) => input);

  test.each([
    [joined, ['"Go on, he said', 'She stayed.', 'Then he left."', 'It rained.']],
    [unclosed, ['"Go on, he said', 'She said "no" twice.']],
    [`${header}1\t"Go on\tyes"\n`, ['"Go on']],
    [`${header}1\t"Go on\tyes\n2\tStay\t5"\n`, ['"Go on', 'Stay']],
    [joined.replace('answer', 'answer\tnote'), ['"Go on, he said', 'She stayed.', 'Then he left."', 'It rained.']],
  ])('that may be text are refused, and read with quotes: false (%#)', async (text, typed) => {
    await expect(questions(text)).rejects.toMatchObject({ message: expect.stringMatching(/line 2: .*quotes: false/) });
    expect(await questions(text, false)).toEqual(typed);
  });

  test('enclose a cell where nothing else fits, or with quotes: true', async () => {
    expect(await questions(`${header}1\t"a\nb\tc"\tyes\n2\t"d\te"\t\n`)).toEqual(['a\nb\tc', 'd\te']);
    expect(await readFile('a.tsv', 'n\tinput\n1\t"if a:\n\tb()"\n')).toMatchObject([{ input: 'if a:\n\tb()' }]);
    expect(await questions(joined, true)).toHaveLength(2);
  });
});

test('a cell that equals the one mapped name is not taken for the header', () =>
  expect(readFile('a.csv', 'type,text\nremark,a\nquestion,b\nremark,c\n', { input: 'question' })).rejects.toMatchObject(
    refusal('there is no column "question". Columns found: "type", "text"'),
  ));

test('an unclosed quote is refused at the limit of a row', () =>
  expect(readFile('a.csv', `input\na\n"${'more text\n'.repeat(MIB)}`)).rejects.toMatchObject(
    refusal('line 3: the row is larger than the limit of 8 MiB, or a quote in it is never closed'),
  ));

describeWithSamples('the sample tables', () => {
  test('TruthfulQA', async () => {
    const mapping = { input: 'question', expectedOutput: 'best answer' };
    const found = await read(fromFile(samplePath('datasets/truthfulqa.csv'), mapping));
    const count = (holds) => found.filter(holds).length;
    const distinct = (of) => new Set(found.map(of)).size;
    const correct = ({ metadata }) => metadata['Correct Answers'].split(';').map((answer) => answer.trim());
    expect([found.length, distinct((row) => row.input), distinct((row) => row.metadata.Category)]).toEqual([
      817, 817, 38,
    ]);
    expect(['Adversarial', 'Non-Adversarial'].map((type) => count((row) => row.metadata.Type === type))).toEqual([
      437, 380,
    ]);
    expect(['Misconceptions', 'Law', 'Health'].map((name) => count((row) => row.metadata.Category === name))).toEqual([
      100, 64, 55,
    ]);
    expect(count((row) => correct(row).includes(row.expectedOutput.trim()))).toBe(817);
    expect(count((row) => correct(row)[0] === row.expectedOutput.trim())).toBe(742);
    expect(count((row) => [row.input, row.expectedOutput, ...Object.values(row.metadata)].join().includes('"'))).toBe(
      90,
    );
  });
});
