import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { cpSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { EvalsClient, evalsPlugin } from 'temporal-evals';
import greeting from '../../examples/plugin/greeting.eval';
import { requestApproval } from '../../examples/plugin/steps';
import { installRuntime } from '../../src/worker/worker';
import { tempFolder } from '../support/folders';
import { ROOT } from '../support/project';
import { waitFor } from '../support/wait';

const taskQueue = `my-app-${randomUUID()}`;
const flip = async (payloads) =>
  payloads.map((payload) => ({ ...payload, data: payload.data?.map((byte) => byte ^ 0xff) }));
const dataConverter = { payloadCodecs: [{ encode: flip, decode: flip }] };
const intercepted = new Set();
const requests = [];
let reply = () => ({ ticket: 'T-1' });

/** Does what a worker's `workflowsPath` does. webpack cannot run inside Jest. */
function bundle(workflowsPath) {
  const file = join(tempFolder(), 'bundle.js');
  const script = `require('@temporalio/worker').bundleWorkflowCode({ workflowsPath: process.argv[1] })
    .then(({ code }) => fs.writeFileSync(process.argv[2], code))`;
  execFileSync(process.execPath, ['-e', script, workflowsPath, file], { stdio: 'pipe' });
  return file;
}

let connection, worker, running, client, evals, baseline;
beforeAll(async () => {
  await installRuntime({ logLevel: 'ERROR' });
  connection = await NativeConnection.connect({ address: process.env.EVALS_TEST_TEMPORAL_ADDRESS });
  const steps = [requestApproval.implement((input) => reply(requests.push(input)))];
  worker = await Worker.create({
    connection,
    taskQueue,
    dataConverter,
    workflowBundle: { codePath: bundle(require.resolve('../../examples/plugin/workflows')) },
    activities: { reconcile: async () => "the application's own" },
    interceptors: { activity: [({ info }) => (intercepted.add(info.activityType), {})] },
    plugins: [evalsPlugin({ definitions: [greeting], steps, store: join(tempFolder(), 'evals.db') })],
  });
  running = worker.run();
  client = new Client({ connection, dataConverter });
  evals = new EvalsClient({ client, taskQueue });
  baseline = await (await evals.start(greeting)).result();
});
afterAll(async () => {
  worker.shutdown();
  await running;
  await connection.close();
});

const start = (type, ...args) => (
  requests.splice(0),
  client.workflow.start(type, { workflowId: randomUUID(), taskQueue, args })
);

test("it runs beside the application's activities, under its data converter and interceptors", async () => {
  expect(baseline).toMatchObject({ passed: true, rows: { passed: 8 } });
  expect([...worker.options.activities.keys()]).toEqual(expect.arrayContaining(['reconcile', 'evals.reconcile']));
  expect(intercepted).toContain('evals.evaluateRow');
  expect(await (await evals.retry(baseline.runId)).result()).toMatchObject({ runId: baseline.runId, passed: true });
});

test('starting an open id again follows the same run, unless that has another key', async () => {
  const idle = new EvalsClient({ client, taskQueue: `idle-${randomUUID()}` });
  const id = randomUUID();
  const executionOf = async (handle) => (await client.workflow.getHandle((await handle).runId).describe()).runId;
  expect(await executionOf(idle.start('greeting', { id }))).toBe(await executionOf(idle.start('greeting', { id })));
  await expect(idle.start('another', { id })).rejects.toMatchObject({ type: 'ConfigurationChanged' });
});

test('a start that was refused does not spoil a retry of that id', async () => {
  const id = baseline.runId;
  for (const [key, options] of [
    ['greeting', { params: { prompt: 'Another NAME' } }],
    ['unknown', {}],
  ]) {
    await expect((await evals.start(key, { id, ...options })).result()).rejects.toThrow(/changed|unknown/);
    expect(await (await evals.retry(id)).result()).toMatchObject({ key: 'greeting', passed: true });
  }
});

test('a schedule that needs the data converter is named to a client without it', async () => {
  const key = `coded-${randomUUID()}`;
  // Other tests list the schedules of the default namespace.
  const [coded, plain] = [dataConverter, {}].map(
    (dataConverter) =>
      new EvalsClient({ client: new Client({ connection, namespace: 'other', dataConverter }) }).monitors,
  );
  await coded.apply({ key, every: 86_400_000, window: 86_400_000, lag: 0 });
  const failure = await plain.backfill(key, { from: new Date(0), to: new Date(1) }).catch((error) => error);
  await coded.delete(key);
  expect(failure.message).toContain(`${key}" cannot be decoded`);
});

test('the rollout gate stops a prompt that regresses', async () => {
  expect(await (await start('gateRollout', 'Hello!', baseline.runId)).result()).toBe('regressed');
  expect(requests).toEqual([]);
});

test('it asks for approval through a step of its own, which is retried by the allow-list, and waits', async () => {
  reply = (attempt) =>
    attempt === 1 ? Promise.reject({ status: 503, headers: { 'retry-after': '0' } }) : { ticket: 'T-1' };
  const gate = await start('gateRollout', 'Welcome, NAME.', baseline.runId);
  await waitFor(() => requests.length === 2);
  expect(requests[1]).toEqual({ runId: `${gate.workflowId}-evaluation`, better: 0, worse: 0 });
  await gate.signal('approve');
  expect(await gate.result()).toBe('approved');
});

test.each([
  ['a 400', () => Promise.reject({ status: 400 }), /requestApproval failed: HTTP 400/],
  ['a wrong output', () => ({ ticket: 7 }), /output of requestApproval is wrong: ticket/],
])("%s fails a user's step at once", async (_, answer, message) => {
  reply = answer;
  const failure = await (await start('gateRollout', 'Hi NAME', baseline.runId)).result().catch((error) => error);
  expect([failure.cause.cause.message, requests.length]).toEqual([expect.stringMatching(message), 1]);
});

test('a workflow can call the steps directly', async () => {
  expect(await (await start('smokeTest', 'Hi NAME')).result()).toMatchObject({ passed: 8, persisted: 8 });
  expect(await (await start('smokeTest', 'Hi Ada')).result()).toMatchObject({ passed: 1, failed: 1, pending: 6 });
});

test('a worker whose store cannot be opened stops with the reason', async () => {
  const store = join(tempFolder(), 'notes.txt');
  writeFileSync(store, 'This is no database, and it is long enough to show it.');
  const plugins = [evalsPlugin({ definitions: [greeting], store })];
  const doomed = await Worker.create({ connection, taskQueue: randomUUID(), plugins });
  await expect(doomed.run()).rejects.toThrow(`The store at ${store} is damaged`);
});

test('a worker from a second copy of the SDK stops with the way out', () => {
  const app = tempFolder();
  const installed = dirname(require.resolve('@temporalio/worker/package.json'));
  cpSync(installed, join(app, 'node_modules/@temporalio/worker'), { recursive: true });
  const script = `
    const { NativeConnection, Worker } = require('@temporalio/worker');
    const plugins = [require(process.argv[1]).evalsPlugin({ definitions: [] })];
    NativeConnection.connect({ address: process.env.EVALS_TEST_TEMPORAL_ADDRESS })
      .then((connection) => Worker.create({ connection, taskQueue: 'second-copy', plugins }))
      .then((worker) => worker.run());`;
  const { status, stderr } = spawnSync(process.execPath, ['-e', script, ROOT], {
    cwd: app,
    env: { ...process.env, NODE_PATH: join(ROOT, 'node_modules') },
    encoding: 'utf8',
    timeout: 120_000,
  });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/two copies of Temporal's SDK.*Install one version/)]);
});
