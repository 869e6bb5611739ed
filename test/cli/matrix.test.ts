import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { answerTo } from '../support/deployment';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';

const DEFINITION = `
import { defineEvaluation, exactMatch, llm, openaiCompatible } from 'temporal-evals';

export default defineEvaluation({
  key: 'qa',
  dataset: ({ model }) => Array.from({ length: model === 'empty' ? 0 : 6 }, (_, row) => ({ input: 'q' + row, expectedOutput: 'a' + row })),
  task: llm(({ model }) => ({ model: openaiCompatible({ baseUrl: process.env.MODEL_URL, model }) })),
  scorers: [exactMatch()],
});
`;

const { folder, call } = project({ 'qa.eval.ts': DEFINITION });
const read = (name) => readFileSync(join(folder, name), 'utf8');
let server, answer;
beforeAll(async () => (server = await startModelServer(({ body, prompt }) => answer(body.model, prompt))));
afterAll(() => server.close());
const run = (flags) => call(['run', 'qa.eval.ts', ...flags.split(' ')], { MODEL_URL: server.url });

test('variants fail alone, continue under one id, and are exported and compared one by one', async () => {
  const id = `pick-${process.pid}`;
  answer = (model, prompt) => (model === 'locked' ? { status: 401 } : model === 'good' ? answerTo(prompt) : 'no');
  const first = await run(`--matrix model=good,locked,empty,../Bad --id ${id} --junit first.xml`);
  expect(first.code).toBe(3);
  expect(first.stdout).toMatch(
    /^model=good +★ 1 .* 0\nmodel=locked +0 .* 6\nmodel=empty +– .*\nmodel=\.\.\/Bad +0 \(/m,
  );
  expect(first.stdout).toContain(`run this command again with --id ${id}`);
  expect(read('first.xml')).toMatch(/name="qa \(model=empty\): run" tests="1" failures="0" errors="1"/);

  server.calls.length = 0;
  answer = (_model, prompt) => answerTo(prompt);
  const second = await run(`--matrix model=../Bad,locked,good --id ${id} --report base --markdown base.md --json`);
  expect(server.calls.map(({ body }) => body.model)).toEqual(Array(6).fill('locked'));
  expect(second.code).toBe(1);
  expect(second.json.map(({ params, passed }) => [params.model, passed])).toEqual([
    ['../Bad', false],
    ['locked', true],
    ['good', true],
  ]);
  const folders = readdirSync(join(folder, 'base/qa')).sort();
  expect(folders).toEqual([
    'index.html',
    expect.stringMatching(/^model=_\._bad~\w{10}$/),
    'model=good',
    'model=locked',
  ]);
  expect(read('base/qa/index.html')).toContain(`href="./${folders[1]}/report.html"`);
  expect(read('base.md')).toMatch(/^\| <code>model=locked<\/code> \| ★ 1 /m);

  answer = (model, prompt) => (model === 'new' ? answerTo(prompt) : 'no');
  const third = await run('--matrix model=good,../Bad,new --baseline base --report next --json');
  expect(third.stderr).toContain('the baseline has no run of "qa (model=new)"');
  const outcomes = (comparisons) => comparisons.map((one) => one && [one.base.runId, one.passed]);
  const expected = [
    [`${id}-model=good`, false],
    [`${id}-${folders[1]}`, true],
  ];
  expect(outcomes(third.json.map(({ comparison }) => comparison))).toEqual([...expected, undefined]);
  const folderWise = await call(['compare', 'base', 'next', '--json']);
  expect(outcomes(folderWise.json.filter(({ base }) => base))).toEqual(expected.toReversed());
  expect(folderWise.stderr).toContain('The baseline has "qa (model=locked)", and it was not run');

  const runs = ['base/qa/model=good', 'qa@latest:model=new', 'qa@latest:model=good'];
  const all = await call(['compare', ...runs, '--html', 'all.html']);
  expect(all.code).toBe(1);
  expect(all.stdout).toMatch(/^model=good \(pick-.*★ 1 .*\nmodel=new +★ 1 .*\nmodel=good \(qa-.* 0 \(/m);
  expect(read('all.html')).toContain('Against');
});

test('JUnit lists every run that was asked for, through a refusal, a death and an early end', async () => {
  const { cli, folder } = project({
    'all.ts': `
      import { existsSync, writeFileSync } from 'node:fs';
      import { defineEvaluation } from 'temporal-evals';
      import { z } from 'zod';
      const define = (key, options) =>
        defineEvaluation({ key, params: z.object({}), dataset: [{ input: 'q' }], task: () => 'a', ...options });
      export default [
        define('varied', { params: undefined, dataset: ({ rows }) => Array(Number(rows)).fill({ input: 'q' }) }),
        define('dies', { task: () => (existsSync('died') ? 'a' : (writeFileSync('died', ''), process.exit(0))) }),
        define('refused', { dataset: () => [] }),
        define('unreached'),
      ];`,
  });
  const { code, stderr } = await cli('run all.ts --matrix rows=0,1 --junit all.xml'.split(' '));
  expect([code, stderr]).toEqual([2, expect.stringContaining('A new one takes over')]);
  const xml = readFileSync(join(folder, 'all.xml'), 'utf8');
  const failed = [...xml.matchAll(/<testsuite name="(.*): run" tests="1" failures="0" errors="1"/g)];
  expect(failed.map(([, name]) => name)).toEqual(['varied (rows=0)', 'refused', 'unreached']);
  expect(xml).toMatch(/dataset.*name="varied \(rows=1\)" tests="1".*name="dies" tests="1"/s);
});
