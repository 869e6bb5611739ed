import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { Worker } from '@temporalio/worker';
import { defineEvaluation, defineMonitor, exactMatch, scorer } from '../../src';
import { installRuntime } from '../../src/runtime/worker';
import { shippedBundlePath } from '../../src/runtime/workflow-bundle';
import {
  answerTo,
  deploy,
  numberedRows,
  QUICK_RETRY,
  reset,
  startPagingServer,
  workflowTasks,
} from '../support/deployment';
import { chatSpan } from '../support/spans';
import { collect, waitFor } from '../support/wait';

const FOLDER = join(__dirname, 'histories');

// `RECORD_HISTORIES=name npm test -- replay` adds a set under that name. Released sets are never changed or removed.
const recordAs = process.env.RECORD_HISTORIES;

async function record() {
  let broken = true;
  const seen = new Set();
  function task({ index, input }) {
    if (broken && index === 1) throw new TypeError('bug');
    if (index === 2 && !seen.has(input + broken) && seen.add(input + broken)) throw { status: 503 };
    return answerTo(input);
  }
  const slowly = (row) => (row.index === 4 ? new Promise((done) => setTimeout(done, 3500, 'late')) : task(row));
  const evaluation = (key, rows, options) =>
    defineEvaluation({
      key,
      dataset: numberedRows(rows),
      task,
      scorers: [exactMatch()],
      retry: QUICK_RETRY,
      ...options,
    });
  const server = await startPagingServer();
  const { client, evals, store, taskQueue, run, history, stop } = await deploy(
    [
      evaluation('small', 3),
      evaluation('failed', 3, { minPersistedRatio: 1 }),
      evaluation('cancelled', 1, { task: () => (seen.add('hanging'), new Promise(() => {})) }),
      evaluation('paged', 40, { batchSize: 1 }),
      evaluation('spans', 210, { task: slowly, concurrency: 2 }),
      defineMonitor({ key: 'monitor', every: '1h', lag: 0, scorers: [scorer('fine', () => true)] }),
    ],
    { address: server.address, taskQueue: 'temporal-evals' },
  );

  /** Saves a run's last execution and those that it continued from. */
  async function save(id, name = id) {
    const segments = [await history(id)];
    for (let before; (before = segments[0].events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId);)
      segments.unshift(await history(id, before));
    for (const [position, segment] of segments.entries()) {
      // Who recorded it, and from which folder, is no part of the history's meaning.
      const anonymous = JSON.parse(historyToJSON(segment), (field, value) => {
        return ['identity', 'stackTrace', 'stickyTaskQueue'].includes(field)
          ? undefined
          : typeof value === 'string'
            ? value.replace(/^\d+@.*/, 'worker')
            : value;
      });
      writeFileSync(join(FOLDER, `${recordAs}.${name}.${position + 1}.json`), `${JSON.stringify(anonymous)}\n`);
    }
  }

  for (const id of ['small', 'failed', 'paged', 'spans']) {
    seen.clear();
    await run(id, { id }).then(() => save(id));
  }
  const cancelled = await evals.start('cancelled', { id: 'cancelled' });
  await waitFor(() => seen.has('hanging'));
  await cancelled.cancel();
  await cancelled.result().catch(() => save('cancelled'));

  await store.spans.save({ spans: [chatSpan('hello', Date.now() - 1000)] });
  await client.workflow
    .execute('runMonitor', { workflowId: 'monitor', taskQueue, args: [{ monitor: 'monitor' }] })
    .then(() => save('monitor'));

  broken = false;
  await reset(client, 'failed', undefined, workflowTasks(await history('failed')).at(-1));
  await client.workflow
    .getHandle('failed')
    .result()
    .then(() => save('failed', 'reset'));
  await stop().finally(server.stop);
}

test('recorded histories replay against the current workflow code', async () => {
  await installRuntime({ logLevel: 'ERROR' });
  if (recordAs) await record();
  const histories = readdirSync(FOLDER).map((name) => ({
    workflowId: name,
    history: JSON.parse(readFileSync(join(FOLDER, name), 'utf8')),
  }));
  for (const part of ['small.1', 'paged.2', 'reset.2'])
    expect(histories.map(({ workflowId }) => workflowId).join()).toContain(part);

  const results = await collect(
    Worker.runReplayHistories({ workflowBundle: { codePath: shippedBundlePath() } }, histories),
  );
  expect(results.map(({ workflowId, error }) => [workflowId, error?.message])).toEqual(
    histories.map(({ workflowId }) => [workflowId, undefined]),
  );
});
