import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { compareRuns } from '../../src/analysis/compare-runs';
import { sliceRun } from '../../src/analysis/slices';
import { summaryText } from '../../src/cli/text/summary';
import { comparisonPage } from '../../src/report/html/comparison';
import { junit } from '../../src/report/junit';
import { comparisonSection, markdown, runSection } from '../../src/report/markdown';
import { runView } from '../../src/report/views/run';
import { slicingView } from '../../src/report/views/slices';
import { persist } from '../../src/exports/exports';
import { Store } from '../../src/store/store';
import { dashboard } from '../../src/web/dashboard';
import { tempFolder } from '../support/folders';
import { comparisonText } from '../support/renderings';
import { repeated, storedRun } from '../support/stored-runs';
import { collect } from '../support/wait';

let store, base, run;

// Errors, skips, trials and a graded scorer set apart the figures that are easily taken for each other.
beforeAll(async () => {
  store = await Store.open('default', join(tempFolder(), 'evals.db'));
  const options = { store, trials: 2, scorers: [{ name: 'helpful', threshold: 0.7, minPassRate: 0.9 }] };
  base = await storedRun(repeated([36, 0.9], [4, { scores: [0.1], label: 'curt' }]), { ...options, id: 'base' });
  const rows = repeated(
    [5, { error: 'The prompt is too long.' }],
    [2, { error: 'Unknown parameter.' }],
    [8, { scores: [0.4], label: 'vague' }],
    [3, { scores: [0.4], label: 'curt' }],
    [2, 'skipped'],
    [20, { scores: [0.8], cost: 0.01 }],
  );
  const spec = { provenance: { fingerprints: {}, edited: ['task'] } };
  run = await storedRun(rows, { ...options, id: 'candidate', spec });
});
afterAll(() => store.close());

/** What a reader sees of a page, less its rows, with a bar between elements. */
const seen = (html) =>
  html
    .replace(/<(script|style|svg)[^]*?<\/\1>|<section id="rows">[^]*/g, '')
    .replace(/(<[^>]*>\s*)+/g, '|')
    .replaceAll(' |', '|');
const served = async (path) => seen(await (await dashboard(store, {}).request(path)).text());
const tidy = (text) => text.replace(/<\/?code>|\*\*/g, '').replace(/ *\| *| {2,}/g, '|');
const propertiesOf = async (xml) =>
  Object.fromEntries(
    [...(await collect(xml)).join('').matchAll(/<property name="(.*?)" value="(.*?)"/g)].map((match) => match.slice(1)),
  );

test('every rendering of a run has the same figures', async () => {
  const [rows, trials] = ['40: 20 passed, 11 failed, 7 errors, 2 skipped', '20 rows × 2 trials; no row is flaky'];
  const [mean, interval, passed, passRate] = ['0.65', '0.543 to 0.757', '20 of 38', '52.6%'];
  const edited = 'task, so its rows come from more than one version';
  const chances = 'helpful: all pass (pass^k)|0.526|0.526';
  expect(run.summary).toMatchObject({ edited: ['task'], scorers: [{ mean: expect.closeTo(0.65), passRate: 20 / 38 }] });

  const terminal = tidy(await summaryText({ run, changes: [] }));
  const comment = tidy(markdown([await runSection(run)]));
  for (const text of [terminal, comment]) {
    const line = `helpful|${mean}|${interval}|${passed} (${passRate})|≥ 90%|7|2`;
    for (const part of [rows, trials, line, chances, edited, 'vague|8', 'curt|3', '330 in, 165 out', 'at least $0.20'])
      expect(text).toContain(part);
  }
  expect(terminal).toMatch(/5 × HTTP 400 in the task\n.*too long\.\n\|2 × HTTP 400 in the task\n.*Unknown parameter/);
  expect(comment).toContain('|HTTP 400|the task|7|');

  expect((await collect(junit([run]))).join('')).toContain('tests="40" failures="11" errors="7" skipped="2"');
  expect(await propertiesOf(junit([run]))).toMatchObject({
    ...{ rows, trials, edited, tokens: '330 in, 165 out', cost: 'at least $0.20' },
    'helpful: Mean': mean,
    'helpful: 95% interval': interval,
    'helpful: Passed': `${passed} (${passRate})`,
    'helpful: Errors': '7',
    'vague: Trials': '8',
    'helpful: all pass (pass^k): k = 2': '0.526',
  });

  const { dashboardPath } = await persist({ run, changes: [] }, join(tempFolder(), 'bundle'));
  for (const page of [seen(readFileSync(dashboardPath, 'utf8')), await served('/run?id=candidate')]) {
    for (const part of [
      'Rows|20|Flaky rows|0|Trials, 2 a row|40|Passed|20|Failed|11|Errors|7|Skipped|2|Tokens in|330|Tokens out|165|Cost|at least $0.20',
      `helpful|misses 90% gate|${passRate}|passed|passed in ${passed} at 0.7 or more, mean ${mean} (95%: ${interval}), 7 errors, 2 skipped`,
      '7 trials|HTTP 400|in the task|5 ×|The prompt is too long.|2 ×|Unknown parameter.',
      'vague|8|curt|3',
      chances,
      edited,
    ])
      expect(page).toContain(part);
  }
  expect(await served('/')).toContain(`|20 of 40|7|✕ ${passRate}|at least $0.20`);
});

test('every rendering of a comparison has the same figures', async () => {
  const { comparison, readChanges } = await compareRuns(base, run);
  const changes = await readChanges();
  const [was, is, change, interval, better, worse, p] = [
    '0.82',
    '0.51',
    '-0.31',
    '-0.528 to -0.0921',
    '2',
    '18',
    '0.0205421',
  ];
  const flips = ['10 rows flipped to failing', '2 rows flipped to passing'];
  const note = 'helpful counts as 0 in 4 rows where only the candidate has no score.';

  const comment = markdown([comparisonSection(comparison, changes)]);
  for (const text of [comparisonText(comparison, changes), comment].map(tidy)) {
    const line = ['helpful', was, is, change, interval, better, worse, 'sign-flip', p, 'regressed'].join('|');
    for (const part of [line, 'over 20 paired rows', note, 'vague|0|8|+8', 'curt|4|3|-1', ...flips])
      expect(text).toContain(part);
  }

  expect(await propertiesOf(junit([], [comparison]))).toMatchObject({
    'paired rows': '20',
    'flipped to failing': '10',
    'flipped to passing': '2',
    'helpful: Baseline': was,
    'helpful: Candidate': is,
    'helpful: Change': change,
    'helpful: 95% interval': interval,
    'helpful: Better': better,
    'helpful: Worse': worse,
    'helpful: Adjusted p': p,
    'vague: Change': '+8',
  });

  const file = seen(comparisonPage([{ comparison, changes, slicings: [] }]));
  for (const page of [file, await served('/compare?base=base&candidate=candidate')]) {
    const line = ['regressed', was, is, change, interval, better, worse, p].join('|');
    for (const part of [
      line,
      'Paired rows|20|Flipped to failing|10|Flipped to passing|2',
      note,
      'vague|0|8|+8|curt|4|3|-1',
      ...flips,
    ])
      expect(page).toContain(part);
  }
});

test('pending rows lower no figure of a run that has not completed, in its slices or over its trials', async () => {
  const row = (score) => ({ scores: [score], metadata: { topic: 'billing' } });
  const halted = await storedRun(repeated([2, row(1)], [6, row('pending')]), { trials: 2, status: 'failed' });
  const { scorers, tables } = await runView(halted);
  const [slicing] = await sliceRun(halted, 'topic');
  const figures = { passed: '2 of 2 so far', passRate: '100%' };
  expect(scorers).toMatchObject([figures]);
  expect(slicingView(slicing, 2).slices).toMatchObject([{ scorers: [figures] }]);
  expect(tables).toEqual([]);
});
