import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { EvalsClient } from '../../src';
import { isScheduled } from '../../src/runs/window';
import { SCHEDULE_PREFIX } from '../../src/steps/inputs';
import { freePort } from '../../src/temporal-server/ports';
import { Store } from '../../src/store/store';
import { at, newKey, runWindow } from '../support/monitors';
import { project } from '../support/project';
import { chatSpan } from '../support/spans';
import { collect, waitFor } from '../support/wait';

const HOUR = 3_600_000;

test('only the latest scheduled window moves the gauges', async () => {
  const monitor = { key: newKey(), every: HOUR, window: HOUR, lag: 0 };
  const { key } = monitor;
  const { folder, start } = project({
    'live.ts': `
      import { defineMonitor, scorer } from 'temporal-evals';
      const scorers = [scorer('good', ({ input }) => input.startsWith('good'))];
      export default defineMonitor({ ...${JSON.stringify(monitor)}, scorers });`,
  });
  const location = join(folder, 'evals.db');
  const store = await Store.open('default', location);
  const hours = [['good 0'], ['good 1', 'bad 1', 'bad 2', 'bad 3', 'bad 4'], ['good 2'], ['good 3'], ['bad 5']];
  await store.spans.save({
    spans: hours.flatMap((inputs, hour) => inputs.map((text) => chatSpan(text, at(hour * 60)))),
  });

  const address = `127.0.0.1:${await freePort()}`;
  const worker = start(['worker', 'live.ts', '--task-queue', key, '--metrics', address], {
    EVALS_DATABASE_URL: location,
  });
  const connection = await Connection.connect({ address: process.env.EVALS_TEST_TEMPORAL_ADDRESS });
  const client = new Client({ connection });
  const evals = new EvalsClient({ client, taskQueue: key });
  await evals.monitors.apply(monitor);
  await evals.monitors.pause(key);

  async function gauges() {
    const lines = (await (await fetch(`http://${address}/metrics`)).text()).split('\n');
    return ['evals_scorer_pass_rate', 'evals_scorer_mean', 'evals_last_completed_seconds'].map((name) =>
      Number(lines.find((line) => line.startsWith(`${name}{`)).split(' ')[1]),
    );
  }
  const asIfDue = (from, to) =>
    client.workflow.start('runMonitor', {
      workflowId: `${key}-${new Date(to).toISOString().slice(0, 19)}Z`,
      taskQueue: key,
      args: [{ monitor: key, window: { from: new Date(from), to: new Date(to) } }],
    });
  const asTemporalBackfill = (_from, to) =>
    client.schedule.getHandle(SCHEDULE_PREFIX + key).backfill({ start: new Date(to - 500), end: new Date(to) });
  const asBackfill = (from, to) => evals.monitors.backfill(key, { from: new Date(from), to: new Date(to) });
  async function runScheduled(hour, start = asIfDue) {
    const [from, to] = [at(hour * 60), at(hour * 60 + 60)];
    await start(from, to);
    const findRun = async () => (await collect(store.runs.windows(key, { from, to }))).find(isScheduled);
    await evals.getHandle((await waitFor(findRun)).id).result();
  }

  await runScheduled(1);
  const duringIncident = await gauges();
  expect(duringIncident.slice(0, 2)).toEqual([0.2, 0.2]);
  await runScheduled(0);
  await runScheduled(2, asBackfill);
  await runScheduled(4, asTemporalBackfill);
  await runWindow({ client, taskQueue: key, evals }, monitor, 120, 240);
  expect(await gauges()).toEqual(duringIncident);
  await runScheduled(3);
  expect((await gauges()).slice(0, 2)).toEqual([1, 1]);

  await evals.monitors.delete(key);
  await Promise.all([worker.kill('SIGTERM'), connection.close(), store.close()]);
});
