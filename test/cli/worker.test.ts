import { randomUUID } from 'node:crypto';
import { afterAll, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { freePort } from '../../src/temporal-server/ports';
import { answerTo } from '../support/deployment';
import { evalFile } from '../support/eval-file';
import { startModelServer } from '../support/model-server';
import { EMBEDDED, project } from '../support/project';
import { waitFor } from '../support/wait';

let reply;
const modelStarted = startModelServer((call) => reply(call));
afterAll(async () => (await modelStarted).close());

async function setUp() {
  const model = await modelStarted;
  model.calls.length = 0;
  const name = `deployed-${randomUUID()}`;
  return {
    model,
    name,
    queue: ['--task-queue', name],
    ...project({ 'qa.eval.ts': evalFile() }, { MODEL_URL: model.url }),
  };
}

test('start warns with no worker; a worker then serves the run, a retry and metrics', async () => {
  const { name, queue, call, start, write } = await setUp();
  let broken = true;
  reply = ({ prompt, attempt }) =>
    prompt === 'q0' && attempt === 1 ? { status: 503 } : prompt === 'q1' && broken ? { status: 400 } : answerTo(prompt);
  const waiting = start(['start', 'qa', '--id', name, '--wait', '--json', ...queue]);
  await waiting.prints(/no worker polls the task queue/);

  const port = await freePort();
  const worker = start(['worker', 'qa.eval.ts', '--metrics', `127.0.0.1:${port}`, ...queue]);
  expect((await waiting.ended).json).toMatchObject([{ rows: { passed: 3, error: 1 } }]);

  broken = false;
  write('qa.eval.ts', 'A deployed run needs no file.');
  const retried = await call(['retry', name]);
  expect([retried.code, retried.stderr]).toEqual([0, expect.not.stringContaining('no worker')]);

  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  const value = (metric, label) =>
    metrics
      .split('\n')
      .filter((line) => line.startsWith(`${metric}{`) && line.includes(label) && line.includes('key="qa"'))
      .map((line) => Number(line.split(' ').at(-1)));
  expect(value('evals_rows', 'outcome="passed"')).toEqual([4]);
  expect(value('evals_rows', 'outcome="error"')).toEqual([1]);
  expect(value('evals_retries', 'cause="HTTP 503"')).toEqual([1]);
  expect(value('evals_tokens', 'direction="input"')).toEqual([40]);
  expect(value('evals_calls', 'kind="unpriced"')).toEqual([4]);
  expect(value('evals_scorer_mean', 'scorer="exact-match"')).toEqual([1]);
  expect(value('evals_scorer_pass_rate', 'scorer="exact-match"')).toEqual([1]);
  expect(await worker.kill('SIGTERM')).toMatchObject({ code: 0, stderr: expect.not.stringContaining('Temporal warn') });
});

test('SIGTERM lets rows in progress finish, and a terminated run does not stay running', async () => {
  const { model, name, queue, call, start } = await setUp();
  const worker = start(['worker', 'qa.eval.ts', ...queue]);
  reply = ({ prompt }) => worker.prints(/Stopping/).then(() => answerTo(prompt));
  await call(['start', 'qa', '--id', name, ...queue]);
  await waitFor(() => model.calls.length === 4);
  expect((await worker.kill('SIGTERM')).code).toBe(0);
  expect((await call(['show', name, '--json'])).json).toMatchObject([{ status: 'running', rows: { passed: 4 } }]);

  const connection = await Connection.connect({ address: process.env.EVALS_TEST_TEMPORAL_ADDRESS });
  await new Client({ connection }).workflow.getHandle(name).terminate();
  await connection.close();
  expect((await call(['list', '--json'])).json).toMatchObject([{ status: 'failed', failure: { type: 'Terminated' } }]);
});

test('start says what it needs when no server is known, and when the server is not there', async () => {
  const { call } = project();
  expect(await call(['start', 'qa'], EMBEDDED)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('TEMPORAL_ADDRESS'),
  });
  const address = `127.0.0.1:${await freePort()}`;
  expect(await call(['start', 'qa'], { TEMPORAL_ADDRESS: address })).toMatchObject({
    code: 3,
    stderr: expect.stringContaining(`Cannot reach Temporal at ${address}`),
  });
});
