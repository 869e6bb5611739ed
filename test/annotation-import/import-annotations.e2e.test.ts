import { expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { stringify } from 'csv-stringify/sync';
import { surveyRows } from '../../src/analysis/annotated-rows';
import { sheetLines } from '../../src/report/annotation-sheet';
import { annotatedRuns } from '../support/annotations';
import { hostileTexts, rowWith } from '../support/hostile-text';
import { repeated } from '../support/stored-runs';

const { judgedRun, importFile } = annotatedRuns();

async function sheetOf(run) {
  const { upcoming } = await surveyRows(run, 'right', 1000);
  return parse((await sheetLines(run, upcoming)).join('\n'), { columns: true });
}

const filled = (sheet, change = () => ({})) =>
  stringify(
    sheet.map((line) => ({ ...line, value: 'pass', ...change(line) })),
    { header: true },
  );

const stored = async (run) =>
  (await run.annotations()).map(({ id, trial, value, note }) => [id, trial, value, note].join(' ').trim()).sort();

test("a sheet has no live formula and nothing of the judge's, and its ids come back", async () => {
  const texts = hostileTexts(200).filter((text) => text.isWellFormed() && !text.includes('\0'));
  const rows = texts.map((text, index) => ({ ...rowWith(text, `#${index}`), reason: 'Said the judge.' }));
  const run = await judgedRun(rows);
  const sheet = await sheetOf(run);
  expect(Object.keys(sheet[0])).toEqual([
    'id',
    'input',
    'output',
    'reference',
    'value',
    'note',
    'expectedOutput',
    'check',
  ]);
  expect(sheet.flatMap(Object.values).filter((cell) => /^\s*[=+@-]|Said the judge/.test(cell))).toEqual([]);

  // With the column that marks each row, without it, and with the escapes taken off as a spreadsheet may.
  const changes = [() => ({}), () => ({ check: '' }), ({ id }) => ({ id: id.replace(/^'(?=[=+@-])/, ''), check: '' })];
  for (const change of changes) expect((await importFile(run, filled(sheet, change))).stored).toBe(rows.length);
  expect((await run.annotations()).map(({ id }) => id).sort()).toEqual(rows.map(({ id }) => id).sort());
});

test('ids that a spreadsheet turned into numbers, or that an escape makes alike, find their own rows', async () => {
  const saved = { '007': '7', 7: '7', '123456789e12': '1.23E+20', 123456789012: '1,23457E+11', "'=a": "'=a" };
  const run = await judgedRun([...Object.keys(saved), '=a'].map((id) => ({ id, scores: [1] })));
  await importFile(
    run,
    filled(await sheetOf(run), ({ id }) => ({ id: saved[id] })),
  );
  expect((await surveyRows(run, 'right')).upcoming).toEqual([]);
  await expect(
    importFile(
      run,
      filled(await sheetOf(await judgedRun([1])), () => ({ id: '8' })),
    ),
  ).rejects.toThrow('no row with the id "8"');
});

test('blank values wait, every spelling of a value is read, and a second import replaces the first', async () => {
  const run = await judgedRun([1, 1, 1, 1, 1]);
  const first = 'ID;Value;Note\r\nr0;YES;Fine\r\nr1; Fail ;\r\nr2;;Later\r\nr3;0;\r\nr4;TRUE;\r\n';
  expect(await importFile(run, first)).toMatchObject({ stored: 4, blank: 1, replaced: 0 });
  const second = '{"id":"r0","value":false}\n{"id":"r1","value":null}\n{"id":"r2","value":1}\n{"id":"r3"}';
  expect(await importFile(run, second, { name: 'a.jsonl' })).toMatchObject({ stored: 2, blank: 2, replaced: 1 });
  expect(await stored(run)).toEqual(['r0  fail', 'r1  fail', 'r2  pass', 'r3  fail', 'r4  pass']);
});

test.each([
  ['r9,pass', /a\.csv line 3: run ".*" has no row with the id "r9"/],
  ['r1,maybe', 'a.csv line 3: the value "maybe" is none of pass, fail'],
  [',pass', 'a.csv line 3: the id is missing'],
  ['r2,pass', 'a.csv line 3: row "r2" has no output'],
  ['r0,fail', 'a.csv line 3: row "r0" has the other value in a.csv line 2'],
  [`r1,pass,${'x'.repeat(10_001)}`, 'a.csv line 3: the note is longer than the limit of 10,000'],
])('bad line %# is refused with its place, and nothing is stored', async (line, message) => {
  const run = await judgedRun([1, 1, { error: 'The model is down.' }]);
  await expect(importFile(run, `id,value,note\nr0,pass,\n${line}`)).rejects.toThrow(message);
  expect(await stored(run)).toEqual([]);
});

test("a file without the columns, another run's sheet, an unknown scorer and a metric are refused", async () => {
  const run = await judgedRun([1]);
  await expect(importFile(run, 'id,score\nr0,pass')).rejects.toThrow(/no column "value".*Rename .* "annotation"$/);
  await expect(importFile(run, 'id,label,verdict\nr0,pass,fail')).rejects.toThrow('Rename the right one to value');
  await expect(importFile(run, Buffer.from('id,value\nö,1', 'latin1'))).rejects.toThrow(/Save it as UTF-8$/);
  await expect(importFile(run, 'id,value\n"r0,1')).rejects.toThrow(/double each quote inside it$/);
  await expect(importFile(run, 'id,trial,value\nr0,0,pass\nr0,1,pass')).rejects.toThrow('the id "r0" and trial 1');
  await expect(importFile(run, 'id,value\n')).rejects.toThrow('has no rows');
  const other = await sheetOf(await judgedRun([{ output: 'another answer', scores: [1] }]));
  await expect(importFile(run, filled(other))).rejects.toThrow('line 2: row "r0" has another output in this run');
  await expect(importFile(run, '', { scorer: 'rihgt' })).rejects.toThrow('no scorer "rihgt". It has: right.');
  await expect(importFile(await judgedRun([1], { judge: { kind: 'metric' } }), '')).rejects.toThrow('is a metric');
});

test.each([
  ['a.csv', 'trace_id,label,annotator\nr0,PASS,ana\nr1,FAIL,ben'],
  ['a.csv', 'trace_id,id,label,value,Reviewer\nx,r0,cat,1,ana\ny,r1,dog,0,ben'],
  ['a.jsonl', '{"traceId":"r0","verdict":true,"rater":"ana"}\n{"traceId":"r1","verdict":false,"rater":"ben"}'],
])("other tools' names for the columns are read, after our own (%#)", async (name, text) => {
  const run = await judgedRun([1, 1]);
  await importFile(run, text, { name });
  const found = (await run.annotations()).map(({ id, value, author }) => `${id} ${value} ${author}`);
  expect(found.sort()).toEqual(['r0 pass ana', 'r1 fail ben']);
});

test('an accent may be one code point or two, and an exact id goes first', async () => {
  const [koeln, cafe] = ['Köln-3', 'café'];
  const run = await judgedRun([koeln, cafe, cafe.normalize('NFD')].map((id) => ({ id, scores: [1] })));
  const sheet = `id,value,author\n${koeln},pass,Zoë\n${cafe},fail,Zoë`;
  await importFile(run, sheet.normalize('NFD'));
  expect(await stored(run)).toEqual([`${koeln}  pass`, `${cafe.normalize('NFD')}  fail`]);
  expect(await importFile(run, `id,value,author\n${koeln},fail,Zoë`)).toMatchObject({ replaced: 1 });
});

test('ids as pandas writes them, and values as people type them', async () => {
  const run = await judgedRun(['7', '8'].map((id) => ({ id, scores: [1] })));
  await importFile(run, 'id,value\n7.0,Pass.\n8.0,ｆａｉｌ');
  expect(await stored(run)).toEqual(['7  pass', '8  fail']);
});

test('each trial is annotated by itself', async () => {
  const run = await judgedRun(repeated([2, { id: 'a', scores: [1] }]), { trials: 2 });
  await expect(importFile(run, 'id,value\na,pass')).rejects.toThrow('"trial"');
  await expect(importFile(run, 'id,trial,value\na,2,pass')).rejects.toThrow('the id "a" and trial 2');
  await importFile(
    run,
    filled(await sheetOf(run), ({ trial }) => ({ value: trial })),
  );
  expect(await stored(run)).toEqual(['a 0 fail', 'a 1 pass']);
});
