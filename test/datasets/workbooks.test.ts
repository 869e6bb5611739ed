// The workbooks are made up, and were written by pandas, openpyxl and XlsxWriter.
import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { fixture, MIB, pairsOf, readFile, readFixture, refusal } from './support';

const QA = { input: 'question', expectedOutput: 'answer' };

test('a workbook from pandas gives text, as a CSV file does', async () => {
  expect(await readFixture('pandas.xlsx', { ...QA, id: 'id', json: ['contexts'] })).toMatchObject([
    { id: '007', expectedOutput: '9', metadata: { contexts: ["it's", 'a "b"'], level: '1' } },
    { input: 'Ça va, "ami"?\nOui', expectedOutput: '0.3', metadata: { contexts: [], level: '' } },
  ]);
});

test('a title, merged cells, formulas and formats are read for what they mean', async () => {
  const rows = await readFixture('by-hand.xlsx', { ...QA, sheet: 'q&a' });
  expect(Object.fromEntries(pairsOf(rows))).toEqual({
    'a rich <text>': '2',
    link: '25%',
    date: '2026-03-04',
    moment: '2026-03-04T05:06:07',
    time: '07:30:00',
    money: '1234.567',
    code: '00501',
    truth: 'TRUE',
  });
  expect(rows.slice(0, 3).map(({ metadata }) => metadata)).toEqual([
    { Topic: 'pool' },
    { Topic: 'pool' },
    { Topic: '' },
  ]);
});

test('a sheet may have no header', async () => {
  const rows = await readFixture('by-hand.xlsx', { ...QA, sheet: 'Bare', columns: ['question', 'answer'] });
  expect(rows.map(({ expectedOutput }) => expectedOutput)).toEqual(['4', '6']);
});

test.each([
  ['by-hand.xlsx', undefined, 'sheet "Read me": there is no column "question"'],
  ['by-hand.xlsx', undefined, 'can choose another sheet: "Hidden", "Q&A"'],
  ['by-hand.xlsx', 'Other', 'there is no sheet "Other". Sheets found: "Hidden", "Read me"'],
  ['by-hand.xlsx', 'Errors', 'sheet "Errors" row 2: column "answer" shows an error'],
  ['uncalculated.xlsx', undefined, 'row 2: column "answer" is a formula with no saved result'],
])('refusal %# names the cause and the place', (name, sheet, message) =>
  expect(readFixture(name, { ...QA, sheet })).rejects.toMatchObject(refusal(message)),
);

test('a file that is no whole workbook is refused', async () => {
  for (const content of ['question,answer\na,b', readFileSync(fixture('pandas.xlsx')).subarray(0, 2000)]) {
    await expect(readFile('a.xlsx', content, QA)).rejects.toMatchObject(refusal('it is not an .xlsx workbook'));
  }
});

test('a workbook that unpacks to too much is refused before it is parsed', async () => {
  const bytes = readFileSync(fixture('pandas.xlsx'));
  const firstUnpackedSize = bytes.indexOf('PK\x01\x02') + 24;
  bytes.writeUInt32LE(51 * MIB, firstUnpackedSize);
  await expect(readFile('a.xlsx', bytes, QA)).rejects.toMatchObject(refusal('limit of 50 MiB'));
});
