// The workbooks are made up, and were written by pandas, openpyxl and XlsxWriter.
import { readFileSync } from 'node:fs';
import { CFB, utils, write } from '@e965/xlsx';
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

test("Excel's built-in formats for East Asia and Thailand are dates and times too", async () => {
  const answers = (rows) => rows.map(({ expectedOutput }) => expectedOutput);
  expect(answers(await readFixture('east-asian-dates.xlsx', QA))).toEqual(['2026-03-04', '2026-03-04']);

  for (const id of [27, 32, 34, 36, 50, 52, 55, 56, 57, 71, 81]) {
    const zip = CFB.read(readFileSync(fixture('east-asian-dates.xlsx')), { type: 'buffer' });
    const edit = (path, from, to) => {
      const part = CFB.find(zip, path);
      part.content = Buffer.from(String(Buffer.from(part.content)).replace(from, to));
    };
    edit('/xl/styles.xml', /numFmtId="(31|58)"/g, `numFmtId="${id}"`);
    edit('/xl/worksheets/sheet1.xml', '46085', '0.3125');
    const rows = await readFile('a.xlsx', CFB.write(zip, { type: 'buffer', fileType: 'zip' }), QA);
    expect([id, ...answers(rows)]).toEqual([id, '07:30:00', '2026-03-04']);
  }
});

test('a header may take two rows, but never a row of data', async () => {
  expect(await readFixture('two-row-header.xlsx', { ...QA, id: 'id' })).toMatchObject([
    { id: '1', input: 'Open on Sunday?', expectedOutput: 'No', metadata: { recall: '1', tone: '0.5' } },
    { id: '2', input: 'Is parking free?', expectedOutput: 'Yes', metadata: { recall: '1', tone: '1' } },
  ]);

  const merged = (lines, merges) => {
    const sheet = utils.aoa_to_sheet(lines.map((line) => line.split(',')));
    const book = utils.book_new({ ...sheet, '!merges': merges.map(utils.decode_range) });
    return readFile('a.xlsx', write(book, { type: 'buffer' }), QA);
  };
  expect(
    await merged(['question,A,,B,', ',answer,tone,x,tone', 'q,a,1,2,3'], ['A1:A2', 'B1:C1', 'D1:E1']),
  ).toMatchObject([{ input: 'q', expectedOutput: 'a', metadata: { 'A tone': '1', x: '2', 'B tone': '3' } }]);
  expect(await merged(['topic,question,answer', ',q,a', 't,r,b'], ['A1:A2'])).toMatchObject([
    { input: 'q', metadata: { topic: '' } },
    { input: 'r', metadata: { topic: 't' } },
  ]);
});

test('a sheet may have no header', async () => {
  const rows = await readFixture('by-hand.xlsx', { ...QA, sheet: 'Bare', columns: ['question', 'answer'] });
  expect(rows.map(({ expectedOutput }) => expectedOutput)).toEqual(['4', '6']);
});

test.each([
  ['by-hand.xlsx', undefined, 'sheet "Read me": there is no column "question"'],
  ['by-hand.xlsx', undefined, 'in another sheet ("Hidden", "Q&A"'],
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
