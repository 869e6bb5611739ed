import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { answerTo } from '../support/deployment';
import { evalFile } from '../support/eval-file';
import { SCRIPT } from '../support/hostile-text';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';
import { bundleOf, repeated } from '../support/stored-runs';

describe('compare', () => {
  const { folder, call } = project();
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const bundle = (name, rows, options) => bundleOf(rows, { dir: join(folder, name), ...options });
  beforeAll(() => bundle('main', repeated([10, 0], [20, 1])));

  test('10 rows better and 11 worse is unchanged, and bundles need no store', async () => {
    await bundle('noise', repeated([10, 1], [11, 0], [9, 1]));
    const { code, json } = await call(['compare', 'main', 'noise', '--json']);
    expect(code).toBe(0);
    const ci95 = [expect.closeTo(-0.35, 2), expect.closeTo(0.284, 2)];
    const figures = { pairs: 30, delta: expect.closeTo(-1 / 30, 9), ci95, better: 10, worse: 11, p: 1, adjustedP: 1 };
    expect(json).toMatchObject([
      {
        scorers: [{ name: 'right', ...figures, test: 'mcnemar', verdict: 'unchanged' }],
        unpaired: { base: 0, candidate: 0 },
      },
    ]);
    expect(existsSync(join(folder, '.evals'))).toBe(false);
  });

  test('a regression exits with 1, and every form lists the rows that flipped', async () => {
    await bundle('worse', repeated([10, 0], [8, { scores: [0], output: SCRIPT, reason: 'Off topic.' }], [12, 1]));
    const { code, stdout } = await call('compare main worse --html c.html --junit c.xml --markdown c.md'.split(' '));
    expect(code).toBe(1);
    expect(stdout).toContain('8 rows flipped to failing\n  r10  right 1 → 0  q10');
    for (const text of [stdout, read('c.html'), read('c.xml'), read('c.md')]) {
      expect(text).toContain('right regressed: 8 rows worse and 0 better');
      expect(text).toContain('r17');
      expect(text).not.toContain('<script>window.ran');
    }
    expect(read('c.html')).toContain('Off topic.');
  });

  test('of two folders, a run with no baseline is held to its own gates, and one with no candidate gets a warning', async () => {
    for (const name of ['old/qa', 'old/gone', 'new/qa', 'new/fresh']) await bundle(name, [1], { key: basename(name) });
    const stderr = expect.stringMatching(/no candidate for \S+gone\.\n.*no run of "fresh", so its own gates apply/);
    expect(await call(['compare', 'old', 'new'])).toMatchObject({ code: 0, stderr });

    await bundle('new/fresh', [0], { key: 'fresh' });
    const { code, stdout } = await call('compare old new --junit new.xml --markdown new.md'.split(' '));
    expect([code, stdout]).toEqual([1, expect.stringContaining('right: pass rate 0 is under minPassRate 1')]);
    expect(read('new.xml')).toContain('name="fresh" tests="1" failures="1"');
    expect(read('new.md')).toContain('<code>fresh</code>: missed a gate');
  });

  test('runs that cannot be compared exit with 2', async () => {
    await bundle('half', repeated([15, 1]));
    expect(await call(['compare', 'main', 'half'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('--min-paired'),
    });
    expect((await call(['compare', 'main', 'half', '--min-paired', '0.5'])).code).toBe(0);
  });
});

describe('run --baseline', () => {
  const scorers = [{ name: 'exact-match' }];
  let model, folder, call;
  beforeAll(async () => {
    // Right on the first two of eight rows.
    model = await startModelServer(({ prompt }) => (prompt < 'q2' ? answerTo(prompt) : 'wrong'));
    const files = Object.fromEntries(['qa', 'chat', 'fresh'].map((key) => [`${key}.ts`, evalFile({ key, rows: 8 })]));
    ({ folder, call } = project(files, { MODEL_URL: model.url }));
  });
  afterAll(() => model.close());

  test.each([
    ['is not there', undefined, /no bundle at .*absent/],
    [
      'has another version of a scorer',
      [8, [{ name: 'exact-match', version: '0' }]],
      /temporal-evals rescore .*bundle/,
    ],
    ['has other rows', [20, scorers], /Only 8 of 20 rows/],
  ])('a baseline that %s is refused before any model call', async (_, made, message) => {
    const baseline = made ? await bundleOf(repeated([made[0], 1]), { scorers: made[1] }) : './absent';
    expect(await call(['run', 'qa.ts', '--baseline', baseline])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(message),
    });
    expect(model.calls).toEqual([]);
  });

  test('several evaluations are matched by key and written by key, and only a regression or an own gate fails', async () => {
    await bundleOf(repeated([3, 1], [5, 0]), { key: 'qa', scorers, dir: join(folder, 'main/qa') });
    await bundleOf(repeated([8, 1]), { key: 'chat', scorers, dir: join(folder, 'main/chat') });
    const { code, json, stderr } = await call(
      'run qa.ts chat.ts fresh.ts --baseline main --report out --json'.split(' '),
    );
    expect(code).toBe(1);
    expect(json).toMatchObject([
      { key: 'qa', passed: true, comparison: { scorers: [{ worse: 1, verdict: 'unchanged' }] } },
      { key: 'chat', passed: false, comparison: { scorers: [{ worse: 6, verdict: 'regressed' }] } },
      { key: 'fresh', passed: false, scorers: [{ minPassRate: 1 }] },
    ]);
    expect(stderr).toContain('the baseline has no run of "fresh"');
    expect(json.map(({ report }) => report.outputDir)).toEqual(
      ['qa', 'chat', 'fresh'].map((key) => join(folder, 'out', key)),
    );
    expect(readFileSync(json[1].report.dashboardPath, 'utf8')).toContain('6 rows flipped to failing');

    const again = await call(['compare', 'main', 'out', '--json']);
    expect(again.json).toEqual([json[1].comparison, json[0].comparison]);
  });
});
