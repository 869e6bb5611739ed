import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { loadBundle } from '../../src/bundle/load-bundle';
import { asDataset } from '../../src/report/dataset-rows';
import { persist } from '../../src/exports/exports';
import { openStoredRun } from '../../src/store/stored-run';
import { annotatedRuns } from '../support/annotations';
import { tempFolder } from '../support/folders';
import { storedWindow } from '../support/stored-windows';
import { collect } from '../support/wait';

const { store, judgedRun, importFile } = annotatedRuns();

const sheet = (...lines) => ['id,value,expectedOutput,author', ...lines].join('\n');
const expectedOf = async (run, rows = run.rows()) =>
  (await collect(asDataset(run, rows))).map(({ expectedOutput }) => expectedOutput);

test("a corrected answer is exported as the expected output, in the type of the row's own, also from a bundle", async () => {
  const run = await judgedRun([
    { output: '41', scores: [0] },
    { output: { city: 'Lyon' }, scores: [0] },
    { output: 'Lyon', expectedOutput: 'Paris', scores: [0] },
    { output: '8', expectedOutput: '007', scores: [0] },
    { output: 'Lyon', scores: [0] },
  ]);
  // The fourth has the dataset's own answer, as a spreadsheet saves it.
  await importFile(
    run,
    sheet('r0,fail,42,', 'r1,fail,"{""city"": ""Paris""}",', 'r2,fail,Rome,', 'r3,fail,7,', 'r4,fail,,'),
  );
  const wanted = ['42', { city: 'Paris' }, 'Rome', '007', undefined];
  expect(await expectedOf(run)).toEqual(wanted);
  const { outputDir } = await persist({ run, changes: [] }, join(tempFolder(), 'bundle'), { dashboard: false });
  expect(await expectedOf(await loadBundle(outputDir))).toEqual(wanted);
});

test('an output that anyone failed is never the expected one', async () => {
  const run = await judgedRun([{ output: 'Lyon', scores: [1] }]);
  await importFile(run, sheet('r0,pass,Lyon,one'));
  expect(await expectedOf(run)).toEqual(['Lyon']);
  await importFile(run, sheet('r0,fail,,other'));
  expect(await expectedOf(run)).toEqual([undefined]);
});

test('the correction of one trial holds for its row', async () => {
  const run = await judgedRun([0, 0], { trials: 2 });
  await importFile(run, 'id,trial,value,expected_output\nr0,1,fail,Paris');
  expect(await expectedOf(run, run.rowsAt([0]))).toEqual(['Paris']);
});

test.each([
  ['r0,fail,Lyon,', /line 2.*is the output that it fails/],
  ['r1,fail,"{""b"":2, ""a"":1}",', /is the output that it fails/],
  ['r1,fail,{a:1},', /not valid JSON/],
  ['r1,fail,1e999,', /which JSON cannot hold/],
  ['r0,,Paris,', /corrected answer in expectedOutput, but no value/],
])('the line %s is refused', async (line, message) => {
  const run = await judgedRun(['Lyon', { a: 1, b: 2 }].map((output) => ({ output, scores: [0] })));
  await expect(importFile(run, sheet(line))).rejects.toThrow(message);
  expect(await run.annotations()).toEqual([]);
});

test("a trace's corrected answer is exported, and is erased with its notes", async () => {
  const id = await storedWindow(store(), 'watch', [0, 60_000], [{ id: 'a', scores: [0] }]);
  const run = await openStoredRun(store(), await store().runs.get(id));
  await importFile(run, sheet('a,fail,Paris,'));
  expect(await expectedOf(run)).toEqual(['Paris']);
  expect(await store().annotations.eraseNotes('watch', ['a'])).toBe(1);
  expect(JSON.stringify(await run.annotations())).not.toContain('Paris');
});
