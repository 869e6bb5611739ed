import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { z } from 'zod';
import { defineEvaluation, exactMatch } from '../../src';
import { findObstacle } from '../../src/store/deleting/delete-runs';
import { summarizeQuickly } from '../../src/store/stored-run';
import { answerTo, deploy, numberedRows, reset, workflowTasks } from '../support/deployment';
import { tempFolder } from '../support/folders';
import { project } from '../support/project';
import { bundleOf, repeated } from '../support/stored-runs';
import { waitFor } from '../support/wait';

let calls = 0;
let isHeld = false;
const qa = defineEvaluation({
  key: 'qa',
  params: z.object({ wrong: z.coerce.number().default(0) }),
  dataset: numberedRows(8),
  async task({ index, input }, { params }) {
    calls++;
    await waitFor(() => !isHeld);
    return index < params.wrong ? 'no' : answerTo(input);
  },
  scorers: [exactMatch()],
});

let deployment, first;
beforeAll(async () => {
  deployment = await deploy([qa]);
  first = await deployment.run('qa', { labels: { branch: 'main' } });
});
afterAll(() => deployment.stop());

/** As a caller in another language does. */
function execute(input, workflowId = randomUUID()) {
  const { client, taskQueue } = deployment;
  return client.workflow.execute('runEvaluation', { workflowId, taskQueue, args: [{ evaluation: 'qa', ...input }] });
}

test('the workflow gives and stores the verdict that the command prints', async () => {
  const { store, location, taskQueue } = deployment;
  const baseline = '@latest:branch=main';
  expect(await execute({ baseline, params: { wrong: 1 } })).toMatchObject({
    passed: true,
    scorers: [{ minPassRate: null }],
    comparison: { base: { runId: first.runId }, flipped: { worseIds: ['r0'] } },
  });
  expect(await execute({ baseline, params: { wrong: 7 }, alpha: 0.01 })).toMatchObject({ comparison: { alpha: 0.01 } });

  const worse = await execute({ baseline, params: { wrong: 7 } });
  expect(worse).toMatchObject({ passed: false, comparison: { scorers: [{ verdict: 'regressed' }] } });
  expect(await summarizeQuickly(store, await store.runs.get(worse.runId))).toEqual(worse);

  const { call } = project({}, { EVALS_DATABASE_URL: location });
  const start = ['start', 'qa', '--task-queue', taskQueue, '--param', 'wrong=7', '--baseline', baseline, '--json'];
  const waited = await call([...start, '--wait']);
  expect([waited.code, waited.json[0].comparison.scorers]).toEqual([1, worse.comparison.scorers]);
  const [{ runId }] = (await call(start)).json;
  expect((await deployment.evals.getHandle(runId).result()).comparison.scorers).toEqual(worse.comparison.scorers);
});

test.each([
  ['is missing', { baseline: 'absent' }, 'RunNotFound'],
  ['has other rows', { baseline: '@latest', limit: 2 }, 'NotComparable'],
  ['is not named', { alpha: 0.1 }, 'InvalidInput'],
])('a baseline that %s is refused before any call', async (_, input, type) => {
  const before = calls;
  await expect(execute(input)).rejects.toMatchObject({ cause: { type } });
  expect(calls).toBe(before);
});

test('a run keeps its baseline while it runs, in a retry and in a reset, wherever @latest has moved', async () => {
  const { client, evals, history, run, store } = deployment;
  const labels = { branch: 'moving' };
  const base = await run('qa', { labels });
  const before = calls;
  isHeld = true;
  const handle = await evals.start('qa', { baseline: '@latest:branch=moving', params: { wrong: 8 } });
  await waitFor(() => calls > before);
  expect(await findObstacle(store, await store.runs.get(base.runId))).toContain(handle.runId);
  isHeld = false;
  const regressed = { passed: false, comparison: { base: { runId: base.runId } } };
  expect(await handle.result()).toMatchObject(regressed);

  const poor = await run('qa', { labels, params: { wrong: 8 } });
  expect(await (await evals.retry(handle.runId)).result()).toMatchObject(regressed);
  await reset(client, handle.runId, undefined, workflowTasks(await history(handle.runId))[0]);
  expect(await evals.getHandle(handle.runId).result()).toMatchObject(regressed);

  const other = await (await evals.retry(handle.runId, { baseline: poor.runId })).result();
  expect(other.comparison.base.runId).toBe(poor.runId);
  expect(await run('qa', { id: handle.runId })).not.toHaveProperty('comparison');
});

test('a folder on the worker is a baseline, and one that is gone or replaced is no pass', async () => {
  const { evals, run } = deployment;
  const baseline = tempFolder();
  const save = (score) =>
    bundleOf(repeated([8, score]), { key: 'qa', scorers: [{ name: 'exact-match' }], dir: join(baseline, 'qa') });
  await save(1);
  const { runId, passed } = await run('qa', { baseline, params: { wrong: 8 } });
  expect(passed).toBe(false);

  await save(0);
  await expect((await evals.retry(runId)).result()).rejects.toMatchObject({ type: 'NotComparable' });

  const before = calls;
  isHeld = true;
  const handle = await evals.start('qa', { baseline });
  await waitFor(() => calls > before);
  rmSync(baseline, { recursive: true });
  isHeld = false;
  expect(await handle.result()).toMatchObject({ passed: false, notComparable: expect.stringContaining('no longer') });
});
