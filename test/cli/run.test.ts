import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { answerTo } from '../support/deployment';
import { evalFile } from '../support/eval-file';
import { startModelServer } from '../support/model-server';
import { CLI, EMBEDDED, project, ROOT, withoutProgress } from '../support/project';
import { describeWithSamples, samplePath } from '../support/shared';
import { waitFor } from '../support/wait';

const EXAMPLE = join(ROOT, 'examples/maths/maths.eval.ts');
const KEY = 'key-0123456789-very-secret';

test('the example passes on an embedded server, with nothing on stderr', async () => {
  const { code, stdout, stderr } = await project().cli(['run', EXAMPLE], EMBEDDED);
  expect([code, withoutProgress(stderr)]).toEqual([0, '']);
  expect(stdout).toMatch(/numeric-match +0\.833 +0\.681 to 0\.921 +30 of 36/);
});

describeWithSamples('the example on GSM8K', () => {
  test('gives 742 of 1,319', async () => {
    const file = samplePath('datasets/gsm8k-175b-verification.jsonl');
    const { code, stdout } = await project().call(['run', EXAMPLE, '--param', `file=${file}`]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/0\.563 +0\.536 to 0\.589 +742 of 1,319/);
  });
});

describe('a run with a wrong row and an error, and what follows', () => {
  const id = `cli-${randomUUID()}`;
  let model, folder, first;
  let broken = true;
  beforeAll(async () => {
    model = await startModelServer(({ prompt }) => {
      if (prompt === 'q2' && broken) return { status: 401, body: { error: { message: `Bad key ${KEY} \u001b[2J` } } };
      return prompt === 'q1' ? 'wrong \u001b]0;title\u0007' : answerTo(prompt);
    });
    folder = project(
      { 'qa.eval.ts': `${evalFile()}\nconsole.log('loaded');` },
      { MODEL_URL: model.url, MODEL_KEY: KEY },
    );
    first = await folder.cli(['run', 'qa.eval.ts', '--id', id, '--label', 'branch=main', '--json']);
  });
  afterAll(() => model.close());

  test('--json prints one line and nothing else, and a missed gate exits with 1', () => {
    expect([first.code, withoutProgress(first.stderr)]).toEqual([1, 'loaded\n']);
    expect(first.json).toMatchObject([
      {
        runId: id,
        key: 'qa',
        status: 'completed',
        passed: false,
        rows: { total: 4, passed: 2, failed: 1, error: 1, skipped: 0, pending: 0, persisted: 3 },
        scorers: [{ name: 'exact-match', scored: 3, errors: 1, skipped: 0, mean: 2 / 3, passRate: 0.5 }],
        usage: { inputTokens: 30, outputTokens: 15 },
      },
    ]);
  });

  test('show gives the missed gate and the errors by cause, with no escape sequence and no key', async () => {
    const [summary, rows] = await Promise.all([
      folder.call(['show', 'qa@latest:branch=main']),
      folder.call(['show', id, '--rows']),
    ]);
    expect(summary.stdout).toContain('pass rate 0.5 is under minPassRate 1');
    expect(summary.stdout).toMatch(/1 × HTTP 401 in the task\n +row r2: .*Bad key \[redacted\]/);
    expect(rows.stdout).toContain('wrong \\u001b]0;title');
    expect(summary.stdout + rows.stdout).not.toContain('\u001b');
    const stored = readdirSync(join(folder.folder, '.evals')).map((name) =>
      readFileSync(join(folder.folder, '.evals', name), 'latin1'),
    );
    expect(stored.join()).toContain('Bad key');
    expect(stored.join()).not.toContain(KEY);
  });

  test('show --rows --json prints a line per row, and list filters', async () => {
    const { json } = await folder.call(['show', id, '--rows', '--json']);
    expect(json.map(({ status }) => status)).toEqual(['passed', 'failed', 'error', 'passed']);
    expect(json[0]).toMatchObject({
      id: 'r0',
      index: 0,
      input: 'q0',
      output: 'a0',
      scores: [{ name: 'exact-match', score: 1 }],
    });
    expect((await folder.call(['list', '--key', 'qa', '--status', 'completed'])).stdout).toContain(id);
    expect((await folder.call(['list', '--status', 'failed', '--json'])).json).toEqual([]);
    expect((await folder.call(['list', '--json'], { TEMPORAL_NAMESPACE: 'other' })).json).toEqual([]);
  });

  test('a changed configuration is refused, with the three ways on', async () => {
    const { code, stderr } = await folder.call(['run', 'qa.eval.ts', '--id', id], { MODEL: 'newer' });
    expect(code).toBe(2);
    expect(stderr).toMatch(/Changed: model.*rescore.*new id.*--allow-changed/);
    expect(model.calls).toHaveLength(4);
  });

  test('retry redoes only the error', async () => {
    broken = false;
    const { json, stderr } = await folder.cli(['retry', 'qa@latest', '--json']);
    expect(stderr).toContain(`Continuing run ${id}`);
    expect(json[0]).toMatchObject({ runId: id, rows: { passed: 3, failed: 1, error: 0 }, labels: { branch: 'main' } });
    expect(model.calls.slice(4).map(({ prompt }) => prompt)).toEqual(['q2']);
  });

  test("rescore makes a new run with today's scorers, and calls no model", async () => {
    folder.write(
      'qa.eval.ts',
      evalFile().replace(
        'exactMatch()',
        `scorer('some', ({ output, trace }) => output.length > 0 && trace.usage.inputTokens === 10)`,
      ),
    );
    const { code, json } = await folder.call(['rescore', id, '--json'], { MODEL: 'newer' });
    expect([code, model.calls.length]).toEqual([0, 5]);
    expect(json[0]).toMatchObject({ scorers: [{ name: 'some', scored: 4, mean: 1 }], usage: { inputTokens: 0 } });
    expect(json[0].runId).not.toBe(id);

    const mixed = await folder.call(['retry', id, '--allow-changed', '--json']);
    expect([mixed.code, mixed.json[0].scorers[0].name, model.calls.length]).toEqual([0, 'some', 5]);
  });
});

test('a failed run exits with 3, still prints its line, and points to retry and not to the UI', async () => {
  const model = await startModelServer(() => ({ status: 403 }));
  const { code, json } = await project({ 'qa.eval.ts': evalFile() }, { MODEL_URL: model.url })
    .call(['run', 'qa.eval.ts', '--json'])
    .finally(model.close);
  expect([code, json[0].status, json[0].failure.type]).toEqual([3, 'failed', 'NoRowsPersisted']);
  expect(json[0].failure.message).toContain(`temporal-evals retry ${json[0].runId}`);
  expect(json[0].failure.message).not.toContain('reset');
});

test('Ctrl-C cancels, and keeps what finished', async () => {
  const model = await startModelServer(({ prompt }) => (prompt === 'q0' ? 'a0' : new Promise(() => {})));
  const { start } = project({ 'qa.eval.ts': evalFile({ extra: 'concurrency: 1' }) }, { MODEL_URL: model.url });
  const command = start(['run', 'qa.eval.ts', '--json']);
  await waitFor(() => model.calls.length === 2);
  const { code, json } = await command.kill('SIGINT').finally(model.close);
  expect([code, json[0]]).toMatchObject([3, { status: 'cancelled', rows: { passed: 1, pending: 3 } }]);
});

const definition = (options) =>
  `import { defineEvaluation, fromFile } from 'temporal-evals';\nimport { z } from 'zod';\nconst define = (options) => defineEvaluation({ key: 'k', dataset: [{ input: 'a' }, { input: 'b' }], task: () => 'x', ...options });\nexport default ${options};`;

test('several evaluations each get their own params and line', async () => {
  const file = definition(
    `[define({ key: 'one', params: z.object({ n: z.number() }) }), define({ key: 'two', params: z.object({}) })]`,
  );
  const { code, json } = await project({ 'a.ts': file }).call([
    'run',
    'a.ts',
    '--param',
    'n=2',
    '--limit',
    '1',
    '--json',
  ]);
  expect([code, json]).toMatchObject([
    0,
    [
      { key: 'one', rows: { total: 1 } },
      { key: 'two', rows: { total: 1 } },
    ],
  ]);
});

test('a terminal gets a progress bar with counts and an ETA', async () => {
  const task = `() => new Promise((done) => setInterval(() => require('node:fs').existsSync('seen') && done('x'), 50))`;
  const { folder, write } = project({ 'a.ts': definition(`define({ concurrency: 1, task: ${task} })`) });
  const command = [process.execPath, CLI, 'run', 'a.ts'];
  const script =
    process.platform === 'darwin'
      ? ['-q', '/dev/null', ...command]
      : ['-qec', `stty cols 100; ${command.map((word) => `'${word}'`).join(' ')}`, '/dev/null'];
  const env = { ...process.env, TEMPORAL_ADDRESS: process.env.EVALS_TEST_TEMPORAL_ADDRESS };
  const terminal = spawn('script', script, { cwd: folder, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(terminal, 'close');
  let shown = '';
  terminal.stdout.setEncoding('utf8').on('data', (text) => (shown += text));
  await waitFor(() => shown.includes('ETA')).finally(() => write('seen', ''));
  await ended;
  expect(shown).toMatch(/[█░]{24} [01]\/2 rows, [01] passed, 0 failed, 0 errors, ETA/);
});

describe('a mistake exits with 2, names its cause and shows no stack trace', () => {
  const { call, cli } = project({
    'good.ts': definition('[define({}), define({ key: "j" })]'),
    'syntax.ts': 'export default {{',
    'throws.ts': '\nconst nothing: any = undefined;\nnothing.field;',
    'nothing.ts': 'export const x = 1;',
    'option.ts': definition('define({ concurency: 3 })'),
    'twice.ts': definition('[define({}), define({})]'),
    'column.ts': definition(`define({ dataset: fromFile('rows.csv', { input: 'prompt' }) })`),
    'rows.csv': 'question,answer\n1,2\n',
    'dataset.ts': definition(`define({ dataset: () => JSON.parse('{oops') })`),
  });
  test.each([
    ['run syntax.ts', /syntax\.ts:1/],
    ['run throws.ts', /reading 'field'.*throws\.ts:3/],
    ['run nothing.ts', 'default export'],
    ['run option.ts', /option\.ts: defineEvaluation "k".*concurency/],
    ['run twice.ts', 'Two definitions have the key "k"'],
    ['run column.ts', /"prompt".*question/],
    ['run dataset.ts', /loadRows failed: .*JSON/],
    ['run good.ts --key x', 'It has: k, j'],
    ['run good.ts --id one', '--key'],
    ['run good.ts --param oops', 'name=value'],
    ['show nope', 'There is no run "nope"'],
    ['frobnicate', 'unknown command'],
  ])('%s', async (command, cause) => {
    const { code, stdout, stderr } = await call(command.split(' '));
    expect({ code, stdout, stderr }).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(cause) });
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  test('run missing.ts, whose code comes by way of the supervisor', async () => {
    const stderr = 'error: There is no file missing.ts.\n';
    expect(await cli(['run', 'missing.ts'])).toEqual({ code: 2, stdout: '', stderr });
  });
});

test('init writes an evaluation that passes, and never overwrites it', async () => {
  const { call, folder } = project({ '.gitignore': 'dist' });
  expect((await call(['init'])).code).toBe(0);
  expect((await call(['run', 'hello.eval.ts'])).code).toBe(0);
  expect((await call(['init'])).code).toBe(2);
  await call(['init', 'evals/second.eval.ts']);
  expect(readFileSync(join(folder, '.gitignore'), 'utf8')).toBe('dist\n.evals/\n');
});
