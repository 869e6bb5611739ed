import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { defineEvaluation, scorer } from '../../src';
import { deploy, numberedRows, reset, startPagingServer, withDeployment, workflowTasks } from '../support/deployment';
import { waitFor } from '../support/wait';

// Each run is named by its `name` param. While it is broken, row 1's task and row 2's scorer fail.
const runs = new Map();
function begin(name, params = {}) {
  runs.set(name, { broken: true, tasks: [], scores: [] });
  return deployment.evals.start(params.key ?? 'small', {
    id: `${deployment.taskQueue}-${name}`,
    params: { name, ...params },
  });
}
function heal(name) {
  return Object.assign(runs.get(name), { broken: false, tasks: [], scores: [] });
}
const evaluation = (key, options) =>
  defineEvaluation({
    key,
    task({ index }, { params, signal }) {
      const run = runs.get(params.name);
      run.tasks.push(index);
      if (run.broken && index === params.hangAt) {
        signal.addEventListener('abort', () => (run.wasAborted = true));
        return new Promise((resolve) => (run.answer = resolve));
      }
      if (run.broken && index === 1) return Promise.reject(new TypeError('bug'));
      return 'x';
    },
    scorers: [
      scorer('check', ({ index, params }) => {
        const run = runs.get(params.name);
        run.scores.push(index);
        return run.broken && index === 2 ? NaN : true;
      }),
    ],
    ...options,
  });

const definitions = [
  evaluation('small', { dataset: numberedRows(3), concurrency: 1 }),
  evaluation('failing', { dataset: numberedRows(3), concurrency: 1, minPersistedRatio: 1 }),
  evaluation('paged', { dataset: numberedRows(100), concurrency: 16 }),
];

let server, deployment;
beforeAll(async () => {
  server = await startPagingServer();
  deployment = await deploy(definitions, { address: server.address });
});
afterAll(() => deployment.stop().finally(server.stop));

async function resetAndWait(runId, execution, eventId) {
  const started = await reset(deployment.client, runId, execution, eventId);
  return deployment.client.workflow.getHandle(runId, started.runId).result();
}

test.each(['small', 'failing'])('a reset to every workflow task of the %s run redoes only its errors', async (key) => {
  const sample = await begin(`${key}-sample`, { key });
  expect((await sample.result()).status).toBe(key === 'small' ? 'completed' : 'failed');
  const tasks = workflowTasks(await deployment.history(sample.runId));
  expect(tasks.length).toBeGreaterThanOrEqual(10);

  await Promise.all(
    tasks.map(async (_, position) => {
      const name = `${key}-${position}`;
      const { runId } = await (await begin(name, { key })).result();
      const run = heal(name);
      const summary = await resetAndWait(runId, undefined, workflowTasks(await deployment.history(runId))[position]);
      expect({ position, passed: summary.passed, tasks: run.tasks, scores: run.scores }).toEqual({
        position,
        passed: true,
        tasks: [1],
        scores: [1, 2],
      });
      expect((await deployment.store.runs.get(runId)).status).toBe('completed');
    }),
  );
});

test.each(['first', 'last'])('a reset to the %s segment of a paged run heals all of it', async (which) => {
  const { runId } = await (await begin(which, { key: 'paged' })).result();
  const last = await deployment.history(runId);
  const { firstExecutionRunId, continuedExecutionRunId } = last.events[0].workflowExecutionStartedEventAttributes;
  expect(continuedExecutionRunId).not.toBe('');

  const run = heal(which);
  const execution = which === 'first' ? firstExecutionRunId : undefined;
  const tasks = workflowTasks(await deployment.history(runId, execution));
  const summary = await resetAndWait(runId, execution, tasks.at(which === 'first' ? -1 : 0));
  expect([summary.rows.passed, run.tasks, run.scores.sort()]).toEqual([100, [1], [1, 2]]);
});

test('a terminated run is healed by a reset', async () => {
  const { runId } = await begin('terminated', { hangAt: 1 });
  await waitFor(() => runs.get('terminated').tasks.includes(1));
  await deployment.client.workflow.getHandle(runId).terminate();
  await waitFor(() => runs.get('terminated').wasAborted);
  const run = heal('terminated');
  const summary = await resetAndWait(runId, undefined, workflowTasks(await deployment.history(runId)).at(-1));
  expect([summary.passed, run.tasks]).toEqual([true, [1, 2]]);
});

test('a slow call that is in flight at a reset is not made again', async () => {
  const { runId } = await begin('slow', { hangAt: 0 });
  await waitFor(() => runs.get('slow').answer);
  const run = heal('slow');
  const ending = resetAndWait(runId, undefined, workflowTasks(await deployment.history(runId)).at(-1));
  // Long enough for a heartbeat to tell the old activity that it is gone.
  await sleep(15_000);
  run.answer('x');
  expect([(await ending).passed, run.wasAborted, run.tasks]).toEqual([true, undefined, [1, 2]]);
});

test('a cancel keeps finished rows, shows live counts until then, and a retry goes on', async () => {
  const handle = await begin('cancelled', { hangAt: 1 });
  await waitFor(() => runs.get('cancelled').tasks.includes(1));
  expect(await handle.progress()).toMatchObject({ phase: 'evaluating', total: 3, passed: 1, pending: 2 });
  const metadata = await deployment.client.workflow.getHandle(handle.runId).query('__temporal_workflow_metadata');
  expect(metadata.currentDetails).toContain('1 of 3 rows');
  await expect(deployment.evals.retry(handle.runId)).rejects.toMatchObject({ type: 'RunInProgress' });

  await handle.cancel();
  await expect(handle.result()).rejects.toMatchObject({ type: 'Cancelled' });
  expect((await deployment.store.runs.get(handle.runId)).summary).toMatchObject({
    status: 'cancelled',
    rows: { passed: 1, pending: 2 },
  });

  const run = heal('cancelled');
  expect((await (await deployment.evals.retry(handle.runId)).result()).passed).toBe(true);
  expect(run.tasks).toEqual([1, 2]);
});

test('a run that is cancelled between two segments is closed', async () => {
  const { client } = deployment;
  const run = { broken: true, tasks: [], scores: [] };
  runs.set('between', run);
  const { taskQueue, location, handle } = await withDeployment(
    definitions,
    async (first) => {
      const handle = await first.evals.start('paged', { params: { name: 'between', hangAt: 99 } });
      await waitFor(() => run.tasks.includes(99));
      return { ...first, handle };
    },
    { address: server.address },
  );

  // With no worker, this leaves its latest segment about to begin, so that the cancel is the first thing it sees.
  const { runId } = handle;
  const history = await deployment.history(runId);
  expect(history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId).not.toBe('');
  await reset(client, runId, undefined, workflowTasks(history)[0]);
  await client.workflow.getHandle(runId).cancel();

  const tasksBefore = run.tasks.length;
  await withDeployment(
    definitions,
    async ({ evals, store }) => {
      await expect(evals.getHandle(runId).result()).rejects.toMatchObject({ type: 'Cancelled' });
      expect(await store.runs.get(runId)).toMatchObject({ status: 'cancelled', summary: { passed: false } });
    },
    { address: server.address, taskQueue, store: location },
  );
  expect(run.tasks).toHaveLength(tasksBefore);
});

test('after an edit, a new start of the id is refused and a reset goes on', async () => {
  const withTask = (task) => defineEvaluation({ key: 'edited', dataset: numberedRows(1), task });
  const { location: store, taskQueue } = deployment;
  const place = { address: server.address, taskQueue: `${taskQueue}-edited`, store };
  const id = place.taskQueue;
  await withDeployment(
    withTask(() => Promise.reject(new TypeError('bug'))),
    ({ run }) => run('edited', { id }),
    place,
  );
  const history = await deployment.history(id);
  const { firstExecutionRunId } = history.events[0].workflowExecutionStartedEventAttributes;

  await withDeployment(
    withTask(() => 'mended'),
    async ({ run }) => {
      await expect(run('edited', { id })).rejects.toThrow('began: task');
      expect((await resetAndWait(id, firstExecutionRunId, workflowTasks(history)[0])).passed).toBe(true);
    },
    place,
  );
  expect((await deployment.store.runs.get(id)).spec.provenance.edited).toEqual(['task']);
});
