import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { defineMonitor, scorer } from '../../src';
import { webhook } from '../../src/publish';
import { SCHEDULE_PREFIX } from '../../src/steps/inputs';
import { withDeployment } from '../support/deployment';
import { closedRuns, newKey } from '../support/monitors';
import { chatSpan } from '../support/spans';
import { waitFor } from '../support/wait';
import { startReceiver } from './support';

const HOUR = 3_600_000;
const spansOf = (word, time) => [1, 2, 3].map((number) => chatSpan(`${word} ${number}`, time));

async function alerting(options, onJudge = () => undefined) {
  const hook = await startReceiver();
  const judge = async ({ input }) => (await onJudge(input), input.startsWith('good'));
  const scorers = [scorer('good', judge, { minPassRate: 0.9 })];
  const publish = [webhook(hook.url)];
  return {
    hook,
    monitor: defineMonitor({ key: newKey(), lag: 0, scorers, publish, alert: { minTraces: 3 }, ...options }),
  };
}

/** Waits until the runs, and the publishing that follows each, have ended. */
async function ended({ store, evals }, count) {
  const runs = await waitFor(async () => (await closedRuns(store)).length >= count && closedRuns(store));
  for (const { id } of runs) await evals.getHandle(id).result();
  return runs;
}

test("a backfill that Temporal's own tools start raises no alert, and its traces count in no later one", async () => {
  const { hook, monitor } = await alerting({ every: '1h', window: '1h' });
  await withDeployment(monitor, async (deployment) => {
    const { client, evals, store } = deployment;
    const due = Math.floor(Date.now() / HOUR) * HOUR - HOUR;
    await store.spans.save({ spans: [...spansOf('bad', due - 1000), chatSpan('good', Date.now() - 2000)] });
    await evals.monitors.apply(monitor);
    const range = { start: new Date(due - 500), end: new Date(due), overlap: 'BUFFER_ALL' };
    await client.schedule.getHandle(SCHEDULE_PREFIX + monitor.key).backfill(range);
    expect(await ended(deployment, 1)).toMatchObject([{ summary: { rows: { failed: 3 } } }]);
    await evals.monitors.trigger(monitor.key);
    await ended(deployment, 2);
    expect(hook.types()).toEqual([]);
    await evals.monitors.delete(monitor.key);
  });
});

test('a window that waited behind a slow one is live, and a backfill of a pause is not', async () => {
  let isSlow = true;
  const { hook, monitor } = await alerting({ every: '1s' }, () => isSlow && sleep(4000));
  await withDeployment(monitor, async (deployment) => {
    const { client, evals, store } = deployment;
    const schedule = client.schedule.getHandle(SCHEDULE_PREFIX + monitor.key);
    await evals.monitors.apply(monitor);
    const start = Math.ceil(Date.now() / 1000) * 1000 + 1000;
    await store.spans.save({ spans: [chatSpan('good', start), ...spansOf('bad', start + 1000)] });
    await waitFor(async () => (await closedRuns(store)).some(({ total }) => total === 1));
    isSlow = false;
    await waitFor(() => hook.types().includes('breached'));

    await schedule.pause();
    const due = Math.ceil(Date.now() / 1000) * 1000 + 2000;
    await store.spans.save({ spans: spansOf('good again', due - 500) });
    await sleep(due + 3000 - Date.now());
    await schedule.backfill({ start: new Date(due - 500), end: new Date(due), overlap: 'BUFFER_ALL' });
    const run = await waitFor(async () => (await closedRuns(store)).find(({ summary }) => summary.rows.passed === 3));
    await evals.getHandle(run.id).result();
    expect([run.spec.isBackfill, hook.types()]).toEqual([true, ['breached']]);
    await schedule.delete();
  });
});

test('late traces are scored once and raise no alert, until all traces come late', async () => {
  const judged = [];
  const { hook, monitor } = await alerting({ every: '1s' }, (input) => judged.push(input));
  await withDeployment(monitor, async (deployment) => {
    const { evals, store } = deployment;
    await evals.monitors.apply(monitor);
    const began = Date.now() + 100;
    await waitFor(async () => (await closedRuns(store)).some(({ spec }) => Date.parse(spec.window.to) > began));
    async function arriveLate(word) {
      const earlier = new Set((await closedRuns(store)).map(({ id }) => id));
      await store.spans.save({ spans: spansOf(word, began) });
      const run = await waitFor(async () =>
        (await closedRuns(store)).find(({ id, total }) => total && !earlier.has(id)),
      );
      return evals.getHandle(run.id).result();
    }
    expect(await arriveLate('bad')).toMatchObject({ window: { seen: 0, sampled: 3, late: 3 }, rows: { failed: 3 } });
    await arriveLate('worse');
    expect([judged.length, hook.types()]).toEqual([6, []]);
    await arriveLate('worst');
    expect([judged.length, hook.types()]).toEqual([9, ['breached']]);
    await evals.monitors.delete(monitor.key);
  });
});
