import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Client } from '@temporalio/client';
import { MockActivityEnvironment } from '@temporalio/testing';
import { Worker } from '@temporalio/worker';
import { defineEvaluation, evalsPlugin, evaluate, exactMatch } from '../../src';
import { NO_ROWS } from '../../src/runs/run';
import { settleIfAbandoned } from '../../src/client/abandoned-runs';
import { Store } from '../../src/store/store';
import { summarizeQuickly } from '../../src/store/stored-run';
import {
  answerTo,
  deploy,
  numberedRows,
  QUICK_RETRY,
  reset,
  withDeployment,
  workflowTasks,
} from '../support/deployment';
import { tempFolder } from '../support/folders';
import { at, noting, runWindow } from '../support/monitors';
import { chatSpan } from '../support/spans';
import { waitFor } from '../support/wait';

const state = { isHeld: true, isDown: true, rowsBegun: 0 };
const down = () => Object.assign(new Error('Down.'), { status: 503 });
const task = ({ input }) => answerTo(input);
const define = (key, options) =>
  defineEvaluation({ key, dataset: numberedRows(3), task, scorers: [exactMatch()], retry: QUICK_RETRY, ...options });

const span = chatSpan('hello', at(1));
const source = { list: () => (state.isDown ? Promise.reject(down()) : [span.traceId]), read: async () => [span] };
const { monitor } = noting({
  source: {
    ...source,
    async *list() {
      yield* await source.list();
    },
  },
});

let deployment;
beforeAll(async () => {
  deployment = await deploy([
    monitor,
    define('held', { task: (row) => (state.rowsBegun++, waitFor(() => !state.isHeld && task(row))) }),
    define('flaky', { dataset: () => (state.isDown ? Promise.reject(down()) : numberedRows(3)) }),
    define('slow', {
      async *dataset() {
        for (let input = 0; state.isHeld; input++) yield await new Promise((done) => setTimeout(done, 20, { input }));
        yield* numberedRows(3);
      },
    }),
  ]);
});
afterAll(() => deployment.stop());

test('a terminated run is not given the verdict of a later run with its id on another task queue', async () => {
  Object.assign(state, { isHeld: true, rowsBegun: 0 });
  const handle = await deployment.evals.start('held');
  await waitFor(() => state.rowsBegun === 3);
  await deployment.client.workflow.getHandle(handle.runId).terminate();
  state.isHeld = false;
  const namesake = await withDeployment(define('held'), ({ run }) => run('held', { id: handle.runId }));
  expect(namesake.passed).toBe(true);
  await expect(handle.result()).rejects.toMatchObject({ type: 'Terminated' });
});

test('a live run is followed through a reset, and is not taken for ended by a server that does not know it', async () => {
  const { evals, client, store, history } = deployment;
  Object.assign(state, { isHeld: true, rowsBegun: 0 });
  const handle = await evals.start('held');
  const results = Promise.all([handle.result(), evals.getHandle(handle.runId).result()]);
  await waitFor(() => state.rowsBegun === 3);

  const stranger = new Client({ connection: client.connection, namespace: 'other' });
  const statusBy = async (asked) =>
    (await settleIfAbandoned(store, await store.runs.get(handle.runId), async () => asked)).status;
  expect(await statusBy(stranger)).toBe('running');
  const namesake = await stranger.workflow.start('other', { workflowId: handle.runId, taskQueue: 'none' });
  await namesake.terminate();
  expect(await statusBy(stranger)).toBe('running');

  const { runId: execution } = await client.workflow.getHandle(handle.runId).describe();
  await reset(client, handle.runId, execution, workflowTasks(await history(handle.runId)).at(-1));
  expect(await statusBy(client)).toBe('running');
  state.isHeld = false;
  expect(await results).toMatchObject([{ passed: true }, { passed: true }]);
});

test('a dataset or a trace source that is down leaves a failed run with its cause, which retry redoes', async () => {
  const { evals, store } = deployment;
  state.isDown = true;
  await expect(deployment.run('flaky', { limit: 2 })).rejects.toMatchObject({ type: 'UpstreamFailed' });
  await expect(runWindow(deployment, monitor, 0, 5)).rejects.toMatchObject({ type: 'UpstreamFailed' });

  state.isDown = false;
  for (const [key, total] of [
    ['flaky', 2],
    [monitor.key, 1],
  ]) {
    const { value: record } = await store.runs.list({ key }).next();
    expect(await summarizeQuickly(store, record)).toMatchObject({
      status: 'failed',
      passed: false,
      failure: { type: 'UpstreamFailed', message: expect.stringContaining('HTTP 503') },
    });
    expect(await (await evals.retry(record.id)).result()).toMatchObject({ passed: true, rows: { total } });
  }
});

test('a run that is cancelled while it loads is closed, and retry loads it', async () => {
  const { evals, store } = deployment;
  state.isHeld = true;
  const handle = await evals.start('slow');
  await waitFor(() => store.runs.find(handle.runId));
  await handle.cancel();
  await expect(handle.result()).rejects.toMatchObject({ type: 'Cancelled' });
  expect(await store.runs.get(handle.runId)).toMatchObject({ status: 'cancelled', total: 0 });

  state.isHeld = false;
  expect(await (await evals.retry(handle.runId)).result()).toMatchObject({ passed: true, rows: { total: 3 } });
});

test('a rescore of chosen rows and trials that could not load is retried', async () => {
  const { client, store, taskQueue } = deployment;
  state.isDown = false;
  const source = await deployment.run('flaky', { only: ['r1'], trials: 2 });
  const { spec } = await store.runs.get(source.runId);
  const id = randomUUID();
  const rescore = { runId: source.runId };
  await store.runs.create({ id, ref: NO_ROWS, total: 0, spec: { ...spec, workflowId: id, rescore } });
  await store.runs.close(id, { status: 'cancelled' });
  const args = [{ evaluation: 'flaky', retry: true }];
  const summary = await client.workflow.execute('runEvaluation', { workflowId: id, taskQueue, args });
  expect(summary).toMatchObject({ passed: true, trials: 2, rows: { total: 2 } });
});

test("closeRun counts again after a workflow's own fetchSummary, and closes only a running run from outside a pass", async () => {
  const location = join(tempFolder(), 'evals.db');
  const plugin = evalsPlugin({ definitions: [define('own')], store: location });
  const { activities } = plugin.configureWorker({});
  const activity = new MockActivityEnvironment({ namespace: 'default' });
  const runId = randomUUID();
  const step = (id, input) => activity.run(activities[`evals.${id}`], { runId, ...input });

  await plugin.runWorker(Object.create(Worker.prototype), async () => {
    await step('loadRows', { evaluation: 'own' });
    await step('createRun');
    await step('evaluateRow', { index: 0 });
    expect(await step('fetchSummary')).toMatchObject({ passed: false, rows: { pending: 2 } });
    for (const index of [1, 2]) await step('evaluateRow', { index });
    expect(await step('closeRun', { status: 'completed' })).toMatchObject({ passed: true, rows: { passed: 3 } });
    await step('closeRun', { status: 'cancelled', outsidePassOf: 'own' });
  });
  const store = await Store.open('default', location);
  expect(await summarizeQuickly(store, await store.runs.get(runId))).toMatchObject({
    status: 'completed',
    passed: true,
  });
  await store.close();
});

test('evaluate() takes a baseline, and refuses one that does not fit before any row is paid for', async () => {
  process.env.TEMPORAL_ADDRESS = process.env.EVALS_TEST_TEMPORAL_ADDRESS;
  const store = join(tempFolder(), 'evals.db');
  const paid = [];
  const wrongOn = (count) =>
    define('qa', {
      dataset: numberedRows(20),
      task: (row) => (paid.push(row.id), row.index < count ? '?' : task(row)),
    });

  const first = await evaluate(wrongOn(1), { store });
  expect(await evaluate(wrongOn(2), { store, baseline: '@latest' })).toMatchObject({
    passed: true,
    comparison: { base: { runId: first.runId }, flipped: { worseIds: ['r1'] } },
  });
  expect((await evaluate(wrongOn(9), { store, baseline: first })).summary).toMatchObject({
    passed: false,
    comparison: { scorers: [{ verdict: 'regressed' }] },
  });
  await expect(evaluate(wrongOn(0), { store, baseline: first, limit: 3 })).rejects.toMatchObject({
    type: 'NotComparable',
  });
  expect(paid).toHaveLength(60);
});
