import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { compare, defineEvaluation, llm, openaiCompatible } from '../../src';
import { pairRows } from '../../src/analysis/pairing';
import { taskFingerprints } from '../../src/definitions/fingerprints';
import { gateOnBaseline, verdictOf, verdictOfComparison } from '../../src/runs/verdict';
import { comparisonText } from '../support/renderings';
import { repeated, storedRun } from '../support/stored-runs';

const compareRows = async (base, candidate, { scorers, ...options } = {}) =>
  compare(await storedRun(base, { scorers }), await storedRun(candidate, { scorers }), options);

const flips = (better, worse, options) =>
  compareRows(repeated([better, 0], [worse, 1], [30, 1]), repeated([better, 1], [worse, 0], [30, 1]), options);

const refusal = (message) => ({ type: 'NotComparable', message: expect.stringMatching(message) });
const named = (...ids) => ids.map((id) => ({ id, scores: [1] }));

test('a pairwise judge that has not seen the baseline leaves nothing to compare, unless another scorer does', async () => {
  const judge = { name: 'better', kind: 'judge', against: 'baseline', baselineId: 'of another run' };
  await expect(compareRows([1], [0], { scorers: [judge] })).rejects.toMatchObject(refusal(/rescore .* --baseline/));
  const rows = [{ scores: [1, 1] }];
  expect(await compareRows(rows, rows, { scorers: [{}, judge] })).toMatchObject({
    passed: true,
    notJudged: ['better'],
  });
});

test('a pairwise judge alone passes no candidate that loses to the expected outputs', async () => {
  const scorers = [{ name: 'better', kind: 'judge', against: 'expectedOutput', threshold: 0.5 }];
  expect(await compareRows(Array(8).fill(1), Array(8).fill(0), { scorers })).toMatchObject({ passed: false });
  expect(await compareRows(Array(8).fill(1), Array(8).fill(0.5), { scorers })).toMatchObject({ passed: true });
});

test('a baseline with few outputs is refused for a pairwise judge', async () => {
  const scorers = [{}, { name: 'better', kind: 'judge', against: 'baseline' }];
  const scored = { scores: [1, 1] };
  await expect(
    compareRows([scored, { error: 'down' }, { error: 'down' }], [scored, scored, scored], { scorers }),
  ).rejects.toMatchObject(refusal(/2 of the baseline's 3 rows have no output/));
});

test('a run that meets its own gate and has regressed is no pass', async () => {
  const scorers = [{ minPassRate: 0.5 }];
  const base = await storedRun(repeated([40, 1]), { scorers });
  const candidate = await storedRun(repeated([30, 1], [10, 0]), { scorers });
  const summary = gateOnBaseline(candidate.summary, candidate.config, { comparison: await compare(base, candidate) });
  expect([candidate.summary.passed, summary.passed, verdictOf(summary).outcome]).toEqual([true, false, 'regressed']);
});

describe('verdicts', () => {
  // With every change one way, the exact p is 2 / 2^n.
  test.each([
    [10, 11, 1, 'unchanged'],
    [0, 0, 1, 'unchanged'],
    [0, 5, 2 / 2 ** 5, 'unchanged'],
    [0, 6, 2 / 2 ** 6, 'regressed'],
    [6, 0, 2 / 2 ** 6, 'improved'],
  ])('%i rows better and %i worse have p = %d: %s', async (better, worse, p, verdict) => {
    expect(await flips(better, worse)).toMatchObject({
      passed: verdict !== 'regressed',
      scorers: [
        { name: 'right', pairs: better + worse + 30, better, worse, test: 'mcnemar', p: expect.closeTo(p, 9), verdict },
      ],
      flipped: { better, worse },
    });
  });

  test('alpha sets the level, and is checked', async () => {
    expect((await flips(0, 5, { alpha: 0.1 })).passed).toBe(false);
    await expect(flips(0, 5, { alpha: 5 })).rejects.toMatchObject({ type: 'InvalidInput' });
  });

  test.each([
    ["a task's error", { error: 'Too long.' }],
    ["a scorer's error", 'error'],
    ['a pending row', 'pending'],
  ])('%s counts as 0, so failing the hard rows does not look better', async (_, row) => {
    const { scorers } = await compareRows(repeated([8, 0.5], [8, 1]), repeated([8, row], [8, 1]));
    expect(scorers).toMatchObject([{ pairs: 16, delta: -0.25, verdict: 'regressed' }]);
  });

  test('80 rows that rise a little do not hide 20 that fall to 0', async () => {
    expect(await compareRows(repeated([100, 0.9]), repeated([80, 0.91], [20, 0]))).toMatchObject({
      passed: false,
      scorers: [{ test: 'sign-flip', better: 80, worse: 20, p: expect.closeTo(1.93e-5, 7), verdict: 'regressed' }],
    });
  });

  test('rows that stop passing are a regression even where the mean rises', async () => {
    const scorers = [{ threshold: 0.5 }];
    const comparison = await compareRows(repeated([40, 0.55]), repeated([12, 0.45], [28, 0.9]), { scorers });
    expect(comparison).toMatchObject({ passed: false, correctedTests: 2, scorers: [{ verdict: 'regressed' }] });
    expect(comparisonText(comparison)).toContain('by whether rows pass, 12 worse and 0 better');
  });

  test('a row that both runs skip is left out and mentioned', async () => {
    const comparison = await compareRows([1, 1, 'skipped'], [1, 1, 'skipped']);
    expect(comparison).toMatchObject({ passed: true, scorers: [{ pairs: 2, delta: 0 }] });
    expect(comparisonText(comparison)).toContain('right leaves out 1 row that it skipped');
  });

  test.each([39, 40])('a candidate that skips %i of 40 rows that the baseline scored has regressed', async (skips) => {
    const comparison = await compareRows(repeated([40, 1]), repeated([skips, 'skipped'], [40 - skips, 1]));
    expect(comparison).toMatchObject({ passed: false, scorers: [{ worse: skips, verdict: 'regressed' }] });
    expect(comparisonText(comparison)).toContain(`counts as 0 in ${skips} rows where only the candidate has no score`);
  });

  test("the baseline's errors neither hide a fall in the other rows nor pass for an improvement", async () => {
    const base = repeated([10, 'error'], [50, 1]);
    expect(await compareRows(base, repeated([10, 1], [8, 0], [42, 1]))).toMatchObject({
      passed: false,
      scorers: [{ better: 10, worse: 8, verdict: 'regressed', decidedBy: { of: 'shared', better: 0, worse: 8 } }],
    });
    expect(await compareRows(base, repeated([60, 1]))).toMatchObject({
      passed: true,
      scorers: [{ verdict: 'unchanged' }],
    });
  });

  test('rows that the baseline did not score are new, so a fall to 30% after 36 errors in 40 is no pass', async () => {
    const base = repeated([4, 1], [36, { error: 'Down.' }]);
    const comparison = await compareRows(base, repeated([12, 1], [28, 0]));
    expect(comparison).toMatchObject({ passed: false, newRows: { unscored: 36, rows: { failed: 28 } } });
    expect(verdictOfComparison(comparison).reasons).toEqual([
      expect.stringContaining('36 rows that the baseline did not score'),
    ]);
    expect((await compareRows(base, repeated([40, 1]))).passed).toBe(true);
  });

  test('the interval of a change in a score stays within -1 and 1', async () => {
    expect((await compareRows([1, 0, 1], [0, 1, 0])).scorers[0].ci95).toEqual([-1, 1]);
  });

  test.each([
    ['scorer', 2 * (2 / 2 ** 6), 'unchanged'],
    ['metric', 2 / 2 ** 6, 'regressed'],
  ])("beside another %s, Holm's correction makes p %d: %s", async (kind, adjustedP, verdict) => {
    const rows = (score) => repeated([6, { scores: [score, 1] }]);
    const { scorers } = await compareRows(rows(1), rows(0), { scorers: [{}, { name: 'other', kind }] });
    expect(scorers[0]).toMatchObject({ adjustedP: expect.closeTo(adjustedP, 9), verdict });
  });

  test.each([
    ['lower', { better: 0, worse: 10, verdict: 'regressed' }],
    ['higher', { better: 10, worse: 0, verdict: 'improved' }],
    ['neutral', { verdict: 'unchanged' }],
  ])('a metric that rises, where the direction is %s, never fails a comparison', async (direction, outcome) => {
    const scorers = [{ kind: 'metric', direction }];
    const comparison = await compareRows(repeated([11, 100]), [...repeated([10, 250]), 'error'], { scorers });
    expect(comparison).toMatchObject({ passed: true, scorers: [{ pairs: 10, delta: 150, ...outcome }] });
  });
});

describe('pairing', () => {
  test('goes by id, and lists the rows that only one run has', async () => {
    const base = [{ id: 'a', scores: [0] }, ...named('b', 'c', 'd', 'gone')];
    const comparison = await compareRows(base, named('new', 'd', 'c', 'b', 'a'));
    expect(comparison).toMatchObject({
      paired: 4,
      unpaired: { base: 1, candidate: 1, baseIds: ['gone'], candidateIds: ['new'] },
      flipped: { betterIds: ['a'], worseIds: [] },
    });
    expect(comparisonText(comparison)).toContain('1 row only in the baseline: gone');
  });

  test('needs 80% of the baseline, or minPaired', async () => {
    const [all, some] = [named('a', 'b', 'c', 'd'), named('a', 'b', 'c')];
    await expect(compareRows(all, some)).rejects.toMatchObject(refusal(/3 of 4 rows \(75%\).*baseline has 1: "d"/));
    expect((await compareRows(some, all)).paired).toBe(3);
    expect((await compareRows(all, some, { minPaired: 0.75 })).paired).toBe(3);
    await expect(compareRows(all, named('x'), { minPaired: 0 })).rejects.toMatchObject(refusal(/No rows pair/));
  });

  test('a baseline that stopped early is refused', async () => {
    await expect(compareRows([1, 'pending'], [1, 1])).rejects.toMatchObject(
      refusal(/1 of .* 2 rows are pending.*retry/),
    );
  });

  test("each of the baseline's scorers must be there at its version, and a new one is only listed", async () => {
    const base = await storedRun([1], { id: 'main-7' });
    const against = async (...scorers) =>
      compare(base, await storedRun([{ scores: scorers.map(() => 1) }], { scorers }));
    await expect(against({ name: 'other' })).rejects.toMatchObject(refusal(/"right" is missing.*rescore main-7$/));
    await expect(against({ version: '2' })).rejects.toMatchObject(refusal(/version 1 .* and 2 .*rescore main-7$/));
    expect(await against({ name: 'new' }, {})).toMatchObject({ scorers: [{ name: 'right' }], notCompared: ['new'] });
  });
});

test.each([
  [undefined, true],
  [0.5, true],
  [0.6, false],
  [1, false],
])('with a baseline, half the rows passing and minPassRate %s, passed is %s', async (minPassRate, passed) => {
  const run = await storedRun([1, 0], { scorers: [{ minPassRate }] });
  expect(gateOnBaseline(run.summary, run.config, { comparison: await compare(run, run) }).passed).toBe(passed);
});

test('a scorer that the baseline lacks keeps its default gate', async () => {
  const base = await storedRun([1, 1]);
  const run = await storedRun([{ scores: [1, 1] }, { scores: [1, 0] }], { scorers: [{}, { name: 'new' }] });
  const { scorers, passed } = gateOnBaseline(run.summary, run.config, { comparison: await compare(base, run) });
  expect([scorers.map(({ minPassRate }) => minPassRate), passed]).toEqual([[null, 1], false]);
});

const titleOf = (comparison) => verdictOfComparison(comparison).title;

describe('a check that could not fail', () => {
  test.each([
    ['5 of 5 falls to 0', repeated([5, 1]), repeated([5, 0]), false],
    ['one of 5 falls as another rises', [1, 0, 1, 1, 1], [0, 1, 1, 1, 1], false],
    ['a graded score of 3 falls a little', [0.9, 0.8, 0.7], [0.9, 0.8, 0.6], false],
    ['all but 5 are skipped', repeated([5, 1], [20, 'skipped']), repeated([1, 0], [24, 1]), false],
    ['none of 5 falls', [1, 1, 0, 0, 0], [1, 1, 1, 0, 0], true],
  ])('says so when %s', async (_, base, candidate, passed) => {
    const comparison = await compareRows(base, candidate);
    expect(comparison.passed).toBe(passed);
    expect(comparisonText(comparison)).toMatch(/too few pairs \([35]\) for any change to be significant/);
  });

  test('6 pairs are enough for one scorer, and not for two', async () => {
    const rows = (first) => [{ scores: [first, 1] }, ...repeated([5, { scores: [1, 1] }])];
    const one = await compareRows(repeated([6, 1]), repeated([1, 0], [5, 1]));
    expect([one.passed, comparisonText(one)]).toEqual([true, expect.stringContaining('no significant change')]);
    expect((await compareRows(rows(1), rows(0), { scorers: [{}, { name: 'other' }] })).passed).toBe(false);
  });

  test('a baseline with few passes fails only a fall to none', async () => {
    const passing = (count) => repeated([count, 1], [40 - count, 0]);
    const [some, none] = [await compareRows(passing(4), passing(3)), await compareRows(passing(4), passing(0))];
    expect([some.passed, none.passed]).toEqual([true, false]);
    expect(comparisonText(some)).toContain('in too few rows for a fall to be significant');
  });

  test('so does one with few graded scores above 0', async () => {
    const scoring = (...scores) => [...scores, ...repeated([40 - scores.length, 0])];
    const base = scoring(1, 0.9, 0.8);
    const [some, none] = [await compareRows(base, scoring(1)), await compareRows(base, scoring())];
    expect([some.passed, none.passed]).toEqual([true, false]);
  });

  test('with only metrics, a row that becomes an error fails, and one that was an error already does not', async () => {
    const [broken, scorers] = [{ error: 'No.' }, [{ kind: 'metric' }]];
    const comparison = await compareRows([5, 5, broken], [5, broken, broken], { scorers });
    expect(comparison).toMatchObject({ passed: false, flipped: { worseIds: ['r1'] } });
    expect(verdictOfComparison(comparison).reasons).toEqual([expect.stringContaining('an error in 1 row')]);
    expect(await compareRows([5, broken, broken], [9, 9, broken], { scorers })).toMatchObject({ passed: true });
  });

  test('a scorer that the comparison does not cover keeps its own gate', async () => {
    const run = await storedRun(repeated([8, { scores: [1, 0] }]), { scorers: [{}, { name: 'new' }] });
    const comparison = await compare(await storedRun(repeated([8, 1])), run);
    expect(verdictOf(gateOnBaseline(run.summary, run.config, { comparison }))).toMatchObject({
      outcome: 'missed',
      reasons: ['new: pass rate 0 is under minPassRate 1'],
    });
  });
});

test.each([1, 20])('a candidate with %i pending rows is unfinished, and no pass', async (pending) => {
  const comparison = await compareRows(repeated([30, 1]), repeated([30 - pending, 1], [pending, 'pending']));
  expect([comparison.passed, titleOf(comparison)]).toEqual([false, 'Unfinished']);
  expect(comparisonText(comparison)).not.toMatch(/regressed/i);
});

test.each([
  ['10 new rows on 40 are reported', 10, undefined, true],
  ['11 must meet the default gate', 11, undefined, false],
  ['or the one that is set', 11, 0.9, true],
])('%s', async (_, added, minPassRate, passed) => {
  const candidate = repeated([39 + added, 1], [1, 0]);
  const comparison = await compareRows(repeated([40, 1]), candidate, { scorers: [{ minPassRate }] });
  const last = `r${39 + added}`;
  expect(comparison).toMatchObject({
    passed,
    paired: 40,
    newRows: { rows: { total: added, failed: 1 }, failedIds: [last] },
  });
  expect(comparisonText(comparison)).toContain(`New rows: ${added - 1} passed, 1 failed. Not passing: ${last}`);
});

test.each([
  [{}, undefined],
  [{ maxTurns: 3 }, ['maxTurns']],
  [{ find: () => 'lost' }, ['tools']],
])('a candidate that differs in %p has a note of %j', async (change, edited) => {
  const model = openaiCompatible({ baseUrl: 'http://127.0.0.1:1', model: 'm' });
  function runWith({ maxTurns, find = () => 'found' }) {
    const tools = { find: { description: 'Finds it.', schema: { type: 'object' }, execute: find } };
    const definition = defineEvaluation({ key: 'qa', task: llm({ model, maxTurns }), tools });
    return storedRun([1], { spec: { provenance: { fingerprints: taskFingerprints(definition, {}) } } });
  }
  expect((await compare(await runWith({}), await runWith(change))).edited).toEqual(edited);
});

test('a summary, or all results of a matrix, is refused in place of a run', async () => {
  const run = await storedRun([1]);
  await expect(compare(run.summary, run)).rejects.toThrow('The baseline must be one result');
  await expect(compare(run, [run])).rejects.toThrow('The candidate must be one result');
});

test('rows pair by id in any order, and each of the others is left over once', async () => {
  const ids = fc.uniqueArray(fc.nat(30).map(String), { maxLength: 25 });
  async function* stream(list) {
    yield* ['shared', ...list].map((id) => ({ id }));
  }
  const property = fc.asyncProperty(ids, ids, async (base, candidate) => {
    const pairs = [];
    const left = await pairRows(stream(base), stream(candidate), 0, (was, is) => pairs.push([was.id, is.id]));
    const both = ['shared', ...base.filter((id) => candidate.includes(id))];
    expect(pairs.sort()).toEqual(both.map((id) => [id, id]).sort());
    expect(left.onlyBase.map(({ id }) => id)).toEqual(base.filter((id) => !both.includes(id)));
    expect(left.onlyCandidate.map(({ id }) => id)).toEqual(candidate.filter((id) => !both.includes(id)));
  });
  await fc.assert(property, { seed: 3 });
});

test('a kind of failure does not shrink by crashing, and unlabelled failures are counted beside the kinds', async () => {
  const curt = { scores: [0], label: 'curt' };
  const base = await storedRun([curt, curt, curt, 0, 1]);
  const candidate = await storedRun([{ error: 'Down.' }, curt, 1, curt, { scores: [1], label: 'fine' }, curt]);
  expect((await compare(base, candidate)).failureKinds).toEqual([
    { label: 'curt', base: 2, candidate: 2 },
    { label: null, base: 1, candidate: 0 },
  ]);
});
