import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { defineEvaluation, exactMatch } from '../../src';
import { answerTo, numberedRows, reset, withDeployment, workflowTasks } from '../support/deployment';
import { CLI, EMBEDDED, project } from '../support/project';
import { bundleOf, repeated } from '../support/stored-runs';
import { waitFor } from '../support/wait';

/** A definition over five rows. `note(text)` adds a line to the file `notes`. */
const file = (options) => `
import { appendFileSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineEvaluation, exactMatch, fromFile, scorer } from 'temporal-evals';
const note = (text) => appendFileSync('notes', text + '\\n');
const rows = [0, 1, 2, 3, 4].map((n) => ({ id: 'r' + n, input: 'q' + n, expectedOutput: 'a' + n }));
export default defineEvaluation({ key: 'qa', dataset: rows, task: (row) => row.expectedOutput, scorers: [exactMatch()], ${options} });`;

const read = (folder, name) => readFileSync(join(folder, name), 'utf8');

test.concurrent.each(
  [
    ['2>&1 | head -1', true],
    ['>/dev/full 2>/dev/null', existsSync('/dev/full')],
  ].filter(([, isPossible]) => isPossible),
)('with %s, every run finishes and the code is the verdict', async (redirection) => {
  const noisy = `task: async () => { console.log('a'); await sleep(200); console.error('b'); console.log('c'); return 'wrong'; }`;
  const { folder } = project({ 'a.ts': file(noisy), 'b.ts': file(`key: 'later'`) });
  const script = `"$0" "$1" run a.ts b.ts --junit j.xml ${redirection}; exit \${PIPESTATUS[0]}`;
  const env = { ...process.env, TEMPORAL_ADDRESS: process.env.EVALS_TEST_TEMPORAL_ADDRESS };
  const [code] = await once(
    spawn('bash', ['-c', script, process.execPath, CLI], { cwd: folder, env, stdio: 'ignore' }),
    'exit',
  );
  expect(code).toBe(1);
  expect(read(folder, 'j.xml')).toMatch(/name="qa" tests="5" failures="5".*name="later" tests="5" failures="0"/s);
});

test.concurrent("5 of 5 falling to 0 fails, and that verdict is every command's, also after a retry", async () => {
  const options = (output) =>
    `dataset: () => (note('dataset'), rows), task: () => '${output}', scorers: [scorer('right', ({ output }) => output === 'true')]`;
  const { call, folder, write } = project({ 'a.ts': file(options('true')) });
  await call(['run', 'a.ts', '--report', 'main']);
  rmSync(join(folder, 'notes'));

  write('a.ts', file(options('false')));
  const run = await call('run a.ts --baseline main --param a=1 --param a=2 --markdown m.md --json'.split(' '));
  const [{ runId, ...summary }] = run.json;
  expect([run.code, summary]).toMatchObject([1, { passed: false, comparison: { passed: false } }]);
  expect(run.stderr).toMatch(/"a" is given twice/);
  expect(read(folder, 'm.md')).toContain('too few pairs (5) for any change to be significant');
  expect(read(folder, 'notes')).toBe('dataset\n');

  // Against a baseline that is no better, it passes, but only in that output.
  await bundleOf(repeated([5, 0]), { dir: join(folder, 'poor') });
  expect((await call(['show', runId, '--baseline', 'poor', '--json'])).json).toMatchObject([{ passed: true }]);
  const [shown, listed] = await Promise.all([call(['show', runId, '--json']), call(['list'])]);
  expect(shown.json).toEqual(run.json);
  expect(listed.stdout).toMatch(new RegExp(`${runId} .* completed, regressed`));

  await call(['report', runId, 'main']);
  expect((await call(['retry', runId, '--json'])).json).toMatchObject([{ comparison: summary.comparison }]);
  await call(['run', 'a.ts', '--id', runId]);
  const [again] = (await call(['list', '--json'])).json;
  expect([again.comparison, again.scorers[0].minPassRate]).toEqual([undefined, 1]);
});

test.concurrent('start --wait refuses to compare or export a run that lies in another store', async () => {
  const scorers = [exactMatch()];
  const qa = defineEvaluation({ key: 'qa', dataset: numberedRows(8), task: ({ input }) => answerTo(input), scorers });
  await withDeployment(qa, async ({ taskQueue }) => {
    const { call } = project();
    const baseline = await bundleOf(repeated([8, 1]), { scorers: [{ name: 'exact-match' }] });
    const flags = ['--task-queue', taskQueue, '--wait', '--baseline', baseline, '--junit', 'j.xml'];
    expect(await call(['start', 'qa', ...flags])).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('EVALS_DATABASE_URL'),
    });
  });
});

test.concurrent('start --wait follows a run through a reset', async () => {
  let [hasBegun, wasReset] = [false, false];
  async function task({ input }) {
    hasBegun = true;
    await waitFor(() => wasReset);
    return answerTo(input);
  }
  const qa = defineEvaluation({ key: 'qa', dataset: numberedRows(2), task, scorers: [exactMatch()] });
  await withDeployment(qa, async ({ client, history, location, taskQueue }) => {
    const id = randomUUID();
    const flags = ['--id', id, '--task-queue', taskQueue, '--wait', '--json'];
    const waiting = project({}, { EVALS_DATABASE_URL: location }).cli(['start', 'qa', ...flags]);
    await waitFor(() => hasBegun);
    const { runId } = await client.workflow.getHandle(id).describe();
    await reset(client, id, runId, workflowTasks(await history(id))[0]);
    wasReset = true;
    const { code, json } = await waiting;
    expect([code, json]).toMatchObject([0, [{ passed: true, rows: { passed: 2 } }]]);
  });
});

test.concurrent('a refused dataset is recorded and retried, and a refused pass or an edit shows', async () => {
  const options = `dataset: fromFile('rows.csv', { input: 'q' }), scorers: [], task: ({ input }) => JSON.parse(input)`;
  const { call, folder, write } = project({ 'a.ts': file(options), 'rows.csv': 'other\n1\n' });
  expect((await call(['run', 'a.ts', '--limit', '2', '--label', 'by=me'])).code).toBe(2);
  expect((await call(['show', 'qa@latest'])).stdout).toMatch(
    /Failed \(InvalidDataset\).*"q".*temporal-evals retry qa-/s,
  );

  write('rows.csv', 'q\n1\noops\n3\n');
  const retried = await call(['retry', 'qa@latest', '--json']);
  expect([retried.code, retried.json]).toMatchObject([1, [{ rows: { total: 2, error: 1 }, labels: { by: 'me' } }]]);

  write('a.ts', file(`${options}, version: 2`));
  expect((await call(['retry', 'qa@latest'])).code).toBe(2);
  const { stdout } = await call(['show', 'qa@latest']);
  expect(stdout).toMatch(/later pass could not begin \(ConfigurationChanged\).*Changed: version/);
  await call(['report', 'qa@latest', 'out']);
  expect(read(folder, 'out/report.html')).toContain('A later pass could not begin');
  expect(stdout + read(folder, 'out/report.html')).not.toContain('To redo the errors');

  write('a.ts', file(options.replace('JSON.parse', 'String')));
  write('rows.csv', 'q\n1\n2\n');
  expect(await call(['retry', 'qa@latest'])).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/warning: Changed since .* began: task, definition's files, dataset file/),
  });

  write('a.ts', file(`${options}, version: 2`));
  await call('report qa@latest out --junit j.xml'.split(' '));
  expect(read(folder, 'out/summary.json')).toContain('"passed": true');
  await call('retry qa@latest --report out --junit j.xml'.split(' '));
  expect(read(folder, 'j.xml')).toMatch(/<error [^>]*Changed: version/);
  expect(JSON.parse(read(folder, 'out/summary.json')).passed).toBe(false);
  const shown = await call(['show', 'qa@latest', '--markdown', 'm.md']);
  expect(shown.stdout).toMatch(/\n\n✗ A later pass could not begin/);
  expect(read(folder, 'm.md')).toMatch(/^### ❌ .*: refused\n\n- .*Changed: version/);
  expect((await call(['list'])).stdout).toContain('completed, refused');
  for (const command of ['list', 'show qa@latest'])
    expect((await call([...command.split(' '), '--json'])).json).toMatchObject([{ passed: false }]);
});

test.concurrent('of two commands that start one id together, one is refused', async () => {
  const task = `task: async (row) => { note(row.id); while (readFileSync('hold', 'utf8')) await sleep(50); return row.expectedOutput; }`;
  const { cli, folder, write } = project({ 'a.ts': file(task), hold: 'yes' }, EMBEDDED);
  const id = randomUUID();
  const both = [cli(['run', 'a.ts', '--id', id]), cli(['run', 'a.ts', '--id', id])];
  expect(await Promise.race(both)).toMatchObject({ code: 2, stderr: expect.stringContaining('is still running') });
  write('hold', '');
  expect((await Promise.all(both)).map(({ code }) => code).sort()).toEqual([0, 2]);
  expect(read(folder, 'notes').trim().split('\n')).toHaveLength(5);
});
