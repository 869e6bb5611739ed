import { existsSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { Store } from '../../src/store/store';
import { answerTo } from '../support/deployment';
import { evalFile } from '../support/eval-file';
import { SCRIPT } from '../support/hostile-text';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';
import { bundleOf, repeated, storedRun } from '../support/stored-runs';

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

  test('of two folders, a run with no baseline is held to its own gates', async () => {
    for (const name of ['old/qa', 'new/qa', 'new/fresh']) await bundle(name, [1], { key: basename(name) });
    const stderr = expect.stringMatching(/no run of "fresh", so its own gates apply/);
    expect(await call(['compare', 'old', 'new', '--html', 'new.html'])).toMatchObject({ code: 0, stderr });
    expect(read('new.html')).toContain('<h1>fresh</h1>');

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

describe('a baseline that would let a regression pass', () => {
  const file = ({ key = 'qa', answer = 'yes', check = "output === 'yes'", options = '{}' } = {}) => `
    import { defineEvaluation, scorer } from 'temporal-evals';
    export default defineEvaluation({
      key: '${key}',
      dataset: [{ id: 'r0', input: 'q' }],
      task: () => '${answer}',
      scorers: [scorer('right', ({ output }) => ${check}, ${options})],
    });`;
  const reader = (folder) => (name) => readFileSync(join(folder, name), 'utf8');

  test('an edited scorer is refused until its version says that the edit does not matter', async () => {
    const { call, write, folder } = project({ 'qa.ts': file() });
    const run = (flags) => call(`run qa.ts ${flags}`.split(' '));
    expect((await run('--report main --junit j.xml')).code).toBe(0);

    write('qa.ts', file({ answer: 'no', check: "output !== ''" }));
    const refusal = { code: 2, stderr: expect.stringMatching(/"right" has changed.*version: '1'.*rescore \S*main/) };
    expect(await run('--baseline main --junit j.xml')).toMatchObject(refusal);
    expect(reader(folder)('j.xml')).toMatch(/<error [^>]*has changed/);
    await run('--report weak');
    expect(await call(['compare', 'main', 'weak'])).toMatchObject(refusal);

    write('qa.ts', file({ check: "'yes' === output", options: "{ version: '1' }" }));
    expect((await run('--baseline main')).code).toBe(0);
    write('qa.ts', file({ check: '(output\n  === "yes" /* as before */)' }));
    expect((await run('--baseline main')).code).toBe(0);
  });

  test('an evaluation that drops out is no pass, unless --key chooses', async () => {
    const { call, folder } = project({ 'qa.ts': file(), 'chat.ts': file({ key: 'chat' }) });
    const read = reader(folder);
    for (const key of ['qa', 'chat', 'safety']) await bundleOf([1], { key, dir: join(folder, 'main', key) });
    const files = '--junit j.xml --markdown m.md';
    const message = /The baseline has .*safety.*, and it was not run\. If it is retired, delete/;

    const ran = await call(`run qa.ts chat.ts --baseline main --report out ${files}`.split(' '));
    expect(ran.code).toBe(1);
    for (const text of [ran.stdout, read('j.xml'), read('m.md')]) expect(text).toMatch(message);
    const compared = await call(`compare main out --html c.html ${files}`.split(' '));
    expect(compared.code).toBe(1);
    for (const text of [compared.stdout, read('j.xml'), read('m.md'), read('c.html')]) expect(text).toMatch(message);

    for (const command of ['run qa.ts chat.ts --baseline main', 'compare main out']) {
      const { code, json } = await call(`${command} --key qa --key chat --json`.split(' '));
      expect([code, json.length]).toEqual([0, 2]);
    }
    // With one evaluation left, --report writes a bare bundle.
    await bundleOf([1], { dir: join(folder, 'alone') });
    expect((await call('compare main alone'.split(' '))).code).toBe(1);
    expect((await call('compare main out/qa'.split(' '))).code).toBe(0);
    expect((await call('compare main out --key safety'.split(' '))).code).toBe(1);
    expect((await call('compare main out --key typo'.split(' '))).code).toBe(2);
  });
});

test('@latest passes over a run that is mostly errors, and says so', async () => {
  const { call, folder } = project();
  const store = await Store.open('default', join(folder, 'evals.db'));
  const runs = {
    good: [[40, 1]],
    broken: [
      [4, 1],
      [36, 'error'],
    ],
    fallen: [
      [12, 1],
      [28, 0],
    ],
  };
  for (const [id, rows] of Object.entries(runs)) await storedRun(repeated(...rows), { store, id });
  const env = { EVALS_DATABASE_URL: join(folder, 'evals.db') };
  expect(await call(['compare', '@latest', 'fallen', '--json'], env)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('passes over "broken"'),
    json: [{ base: { runId: 'good' }, scorers: [{ verdict: 'regressed' }] }],
  });
  expect([...(await store.baselineUses.all()).keys()]).toEqual(['good']);
  await store.close();
});

test('a refused command leaves no green file of an earlier one', async () => {
  const { call, folder } = project();
  await bundleOf([1], { dir: join(folder, 'main') });
  const files = ['--junit', 'j.xml', '--markdown', 'm.md', '--html', 'c.html'];
  for (const fault of [['absent'], ['main', '--alpha', '7']]) {
    expect((await call(['compare', 'main', 'main', ...files])).code).toBe(0);
    expect((await call(['compare', 'main', ...fault, ...files])).code).toBe(2);
    expect(readFileSync(join(folder, 'j.xml'), 'utf8')).toContain('errors="1"');
    for (const name of ['m.md', 'c.html']) expect(readFileSync(join(folder, name), 'utf8')).toContain(fault.at(-1));
  }
});

test("a row's id or text issues no workflow command in a CI log", async () => {
  const { call, folder } = project();
  const text = 'one\n  ::error::two ##[error]three ##vso[task.complete]';
  const row = (score) => ({ id: '::error::id', input: text, output: text, reason: text, scores: [score] });
  await bundleOf([row(1)], { dir: join(folder, 'old') });
  await bundleOf([row(0)], { dir: join(folder, 'new') });
  for (const command of [
    'compare old new',
    'show new',
    'show new --rows',
    'show new --rows --csv',
    'show new --rows --json',
  ]) {
    const { stdout, stderr } = await call(command.split(' '));
    expect(stdout).toContain(':error::id');
    expect(stdout + stderr).not.toMatch(/^\s*::|##(vso)?\[/m);
  }
  expect((await call('show new --rows --json'.split(' '))).json).toMatchObject([{ id: '::error::id', output: text }]);
});
