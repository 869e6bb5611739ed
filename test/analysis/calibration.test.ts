import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { surveyRows } from '../../src/analysis/annotated-rows';
import { calibrate, calibrateAll } from '../../src/analysis/calibration';
import { loadBundle } from '../../src/bundle/load-bundle';
import { findingOf, remarksOf, whyKappaMisses } from '../../src/report/calibration-wording';
import { persist } from '../../src/exports/exports';
import { annotatedRuns } from '../support/annotations';
import { tempFolder } from '../support/folders';
import { SCRIPT } from '../support/hostile-text';
import { describeWithSamples, samplePath } from '../support/shared';
import { repeated } from '../support/stored-runs';

const { judgedRun, annotate, importFile } = annotatedRuns();
const close = (value) => expect.closeTo(value, 6);
const alternating = (count) => Array.from({ length: count }, (_, index) => index % 2);
const orderOf = async (run) => (await surveyRows(run, 'right', 1000)).upcoming;
/** People agree with the judge of {@link alternating} on these rows. */
const agreeing = (indexes) => indexes.map((index) => [`r${index}`, index % 2]);

/** A run whose rows are all annotated, with this confusion matrix. */
async function runWith([tp, fn, fp, tn], options) {
  const run = await judgedRun(repeated([tp, 1], [fn, 0], [fp, 1], [tn, 0]), options);
  await annotate(
    run,
    repeated([tp + fn, 1], [fp + tn, 0]).map((value, index) => [`r${index}`, value]),
  );
  return run;
}

// The verdicts of people and of GPT-4 are from Kamalloo, Dziri, Clarke and Rafiei, ACL 2023, and their annotators.
describeWithSamples('GPT-4 as a judge of OpenQA answers', () => {
  let answers;
  beforeAll(() => (answers = parse(readFileSync(samplePath('judged/openqa-answers.csv')), { columns: true })));
  const runOf = (rows) => judgedRun(rows.map(({ id, judge }) => ({ id, scores: [judge ? Number(judge) : 'error'] })));
  const labels = (rows) => rows.map(({ id, human }) => [id, human]);

  test('with every row annotated', async () => {
    const run = await runOf(answers);
    await annotate(run, labels(answers));
    const calibration = await calibrate(run, 'right');
    expect(calibration).toMatchObject({
      annotated: 1486,
      unscored: 3,
      confusion: { tp: 678, fn: 137, fp: 89, tn: 582 },
      tpr: { rate: close(0.831902) },
      tnr: { rate: close(0.867362) },
      kappa: close(0.694873),
      judgeRate: close(0.516151),
      corrected: { method: 'stratified', rate: close(0.548452) },
    });
    expect(findingOf(calibration).text).toBe('The judge is too strict: it fails 137 of the 815 rows that people pass.');
  });

  test.each([
    [50, [24, 3, 5, 18], [0.496281, 0.39538, 0.605416], [0.441604, 0.243056, 0.602514]],
    [100, [52, 11, 8, 29], [0.580389, 0.49806, 0.660877], [0.482426, 0.319956, 0.616033]],
    [200, [94, 22, 12, 72], [0.57096, 0.515405, 0.624483], [0.556025, 0.465506, 0.645213]],
  ])('with the first %d of the random order', async (size, [tp, fn, fp, tn], own, other) => {
    const corrected = (method, [rate, ...ci95]) => ({ method, rate: close(rate), ci95: ci95.map(close) });
    const run = await runOf(answers);
    const sample = (await surveyRows(run, 'right', size)).upcoming.map((index) => answers[index]);
    await annotate(run, labels(sample));
    expect(await calibrate(run, 'right')).toMatchObject({
      confusion: { tp, fn, fp, tn },
      corrected: corrected('stratified', own),
    });
    const rest = await runOf(answers.filter((answer) => !sample.includes(answer)));
    expect((await calibrate(rest, 'right', run)).corrected).toEqual(corrected('rogan-gladen', other));
  });
});

test('the random sample is the unbroken start of the order, from 20 rows, and other rows count only in the matrix', async () => {
  const run = await judgedRun([...alternating(100), 'error', 'skipped', { error: 'No output.' }]);
  const order = await orderOf(run);
  expect(order.toSorted((a, b) => a - b)).toEqual([...Array(100).keys()]);

  await annotate(run, agreeing(order.slice(0, 19)));
  expect(await calibrate(run, 'right')).toMatchObject({ corrected: null, whyNot: expect.stringMatching(/too few/) });
  await annotate(
    run,
    order.slice(21, 51).map((index) => [`r${index}`, 'fail']),
  );
  expect((await calibrate(run, 'right')).whyNot).toMatch(/picked by hand.* row 20 has no annotation/);
  expect((await orderOf(run)).slice(0, 3)).toEqual([order[19], order[20], order[51]]);

  await annotate(run, agreeing([order[19]]));
  expect(await calibrate(run, 'right')).toMatchObject({ annotated: 50, sampled: 20, corrected: { rate: 0.5 } });
});

test('an annotation holds wherever its row has the same output, and nowhere else', async () => {
  const rows = (second) => [{ scores: [1] }, { scores: [1], ...second }];
  await annotate(await judgedRun(rows(), { key: 'same' }), agreeing([0, 1]));
  const annotatedIn = async (second, options) =>
    (await calibrate(await judgedRun(rows(second), { key: 'same', ...options }), 'right')).annotated;
  expect(await annotatedIn({}, { judge: { version: '2' } })).toBe(2);
  expect(await annotatedIn({ output: 'another answer' })).toBe(1);
  expect(await annotatedIn({ input: 'another question' })).toBe(1);
  expect(await annotatedIn({}, { key: 'other' })).toBe(0);
  expect(await calibrateAll(await judgedRun(rows(), { key: 'same', judge: { name: 'polite' } }))).toEqual([]);
});

test('--random holds for a run and its rescores, but not for a run that only shares some outputs', async () => {
  const run = await judgedRun(alternating(100), { key: 'drawn' });
  const pairs = agreeing([0, 1, 2, 3]);
  await annotate(run, pairs, { random: true });
  const sampledIn = async (other) => (await calibrate(other, 'right')).sampled;
  const rescored = await judgedRun(alternating(100), { key: 'drawn', spec: { outputsId: run.outputsId } });
  const larger = await judgedRun(alternating(200), { key: 'drawn' });
  expect([await sampledIn(run), await sampledIn(rescored), await sampledIn(larger)]).toEqual([4, 4, 0]);

  expect(await annotate(larger, pairs)).toMatchObject({ replaced: 4, noLongerRandom: 0 });
  expect(await sampledIn(run)).toBe(4);
  expect(await annotate(run, pairs)).toMatchObject({ noLongerRandom: 4 });
  expect(await sampledIn(run)).toBe(0);
});

test('where a corrected rate would not be valid, there is none, with the reason', async () => {
  const whyNot = async (run, from) => {
    const { corrected, whyNot } = await calibrate(run, 'right', from);
    expect(corrected).toBeNull();
    return whyNot;
  };
  const plain = await judgedRun(alternating(50));
  expect(await whyNot(plain)).toMatch(/No row .* is annotated/);
  const unfinished = await judgedRun([...alternating(30), 'pending']);
  await annotate(unfinished, agreeing([...Array(30).keys()]));
  expect(await whyNot(unfinished)).toMatch(/yet to score 1 row/);
  const oneSided = await judgedRun(alternating(50));
  await annotate(oneSided, agreeing([1, 3]), { random: true });
  expect(await whyNot(oneSided)).toMatch(/none of the rows that the judge failed/);

  expect(await whyNot(plain, oneSided)).toMatch(/no row that people failed/);
  expect(await whyNot(plain, await runWith([5, 5, 5, 5]))).toMatch(/no better than chance/);
  expect(await whyNot(plain, await runWith([9, 1, 1, 9], { judge: { version: '2' } }))).toMatch(/Another version/);
  const mixed = { spec: { provenance: { fingerprints: {}, edited: ['scorer right'] } } };
  expect(await whyNot(plain, await runWith([9, 1, 1, 9], mixed))).toMatch(/Another version/);
  expect(await whyNot(await judgedRun(repeated([200, 0])), await runWith([90, 10, 50, 50]))).toMatch(/cannot give/);
  await expect(calibrate(plain, 'right', plain)).rejects.toThrow('--from names the run itself');
});

test.each([
  [[20, 0, 9, 11], 'The judge is too lenient: it passes 9 of the 20 rows that people fail.'],
  [[11, 9, 0, 20], 'The judge is too strict: it fails 9 of the 20 rows that people pass.'],
  [[40, 0, 1, 1], 'There are too few annotations'],
  [[6, 0, 0, 6], 'There are too few annotations'],
  [[12, 8, 8, 12], 'agrees poorly'],
  [[17, 3, 3, 17], 'mostly agrees'],
  [[19, 1, 1, 19], 'agrees well'],
])('the matrix %j is put in words', async (matrix, text) => {
  expect(findingOf(await calibrate(await runWith(matrix), 'right')).text).toContain(text);
});

test('a graded judge is told its best threshold, and another run is read at this threshold', async () => {
  const scores = repeated([10, 1 / 3], [10, 2 / 3], [10, 1]);
  const run = await judgedRun(scores, { judge: { threshold: 0.3 } });
  await annotate(
    run,
    scores.map((score, index) => [`r${index}`, score > 0.5]),
  );
  expect(remarksOf(await calibrate(run, 'right'))).toEqual([
    'A threshold of 0.66 in place of 0.3 would agree best, with a kappa of 1.',
  ]);
  const mended = await calibrate(await judgedRun(scores, { judge: { threshold: 0.66 } }), 'right', run);
  expect(mended).toMatchObject({ kappa: 1, corrected: { method: 'rogan-gladen', rate: close(2 / 3) } });
  expect(remarksOf(mended)[0]).toContain('assumes that the judge has the same TPR and TNR');
});

test('the gate on kappa is met at its value, and never by what could not be checked', async () => {
  const calibration = await calibrate(await runWith([8, 2, 2, 8]), 'right');
  expect([0.59, 0.6, 0.61].map((min) => whyKappaMisses(calibration, min))).toEqual([
    undefined,
    undefined,
    'Kappa is 0.6, below 0.61.',
  ]);
  const miss = async (run, from) => whyKappaMisses(await calibrate(run, 'right', from), -1);
  expect(await miss(await judgedRun([0, 1]))).toMatch(/no row is annotated/);
  for (const matrix of [
    [1, 0, 0, 1],
    [30, 0, 0, 4],
  ])
    expect(await miss(await runWith(matrix))).toMatch(/too few annotations/);
  expect(await miss(await runWith([20, 0, 0, 0]))).toMatch(/unknown/);
  expect(await miss(await judgedRun([1]), await runWith([5, 0, 0, 5], { judge: { version: '2' } }))).toMatch(/another/);
  const broken = await judgedRun([0, 1, 'error']);
  await annotate(broken, agreeing([0, 1, 2]));
  expect(await miss(broken)).toBe('Kappa leaves out 1 annotated row that the judge could not score.');
});

test('of several authors the majority counts, and a tie is a fail', async () => {
  const run = await judgedRun([1, 1]);
  await importFile(run, 'id,value,author\nr0,pass,a\nr0,pass,b\nr0,fail,c\nr1,pass,a\nr1,fail,b');
  expect(await calibrate(run, 'right')).toMatchObject({ annotated: 2, disputed: 2, confusion: { tp: 1, fp: 1 } });
});

test("a bundle carries its own rows' annotations, and its report shows the calibration", async () => {
  const earlier = await judgedRun([{ output: 'an older answer', scores: [1] }], { key: 'bundled' });
  await importFile(earlier, 'id,value,note\nr0,fail,About the older answer');
  const run = await judgedRun([{ scores: [1], reason: 'It reads well.' }, 0, 1], { key: 'bundled' });
  const lines = [
    { id: 'r0', value: false, note: SCRIPT },
    { id: 'r1', value: false },
  ];
  await importFile(run, JSON.stringify(lines), { name: 'a.json', random: true });

  const { outputDir, dashboardPath } = await persist({ run, changes: [] }, join(tempFolder(), 'first'));
  const copy = await persist({ run: await loadBundle(outputDir), changes: [] }, join(tempFolder(), 'copy'));
  const { disagreements, ...figures } = await calibrate(run, 'right');
  expect(figures).toMatchObject({ annotated: 2, corrected: { rate: 0 } });
  expect(await calibrate(await loadBundle(copy.outputDir), 'right')).toMatchObject({
    ...figures,
    disagreements: [{ id: 'r0', reason: 'It reads well.', annotations: [{ note: SCRIPT }] }],
  });
  expect(readFileSync(join(outputDir, 'rows.jsonl'), 'utf8')).not.toContain('older answer');
  const report = readFileSync(dashboardPath, 'utf8');
  expect(report).toMatch(/right against people.*Corrected pass rate.*Disagreements: 1.*window\.ran/s);
  expect(report).not.toContain(SCRIPT);
});
