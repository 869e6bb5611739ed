import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { defineEvaluation, defineMonitor, exactMatch, scorer } from '../../src';
import {
  answerTo,
  deploy,
  historyText,
  numberedRows,
  QUICK_RETRY,
  reset,
  startPagingServer,
  workflowTasks,
} from '../support/deployment';
import { project } from '../support/project';
import { chatSpan } from '../support/spans';
import { waitFor } from '../support/wait';

export const HISTORIES = join(__dirname, 'histories');

const DYING_EVALUATION = `
import { defineEvaluation, exactMatch } from 'temporal-evals';

export default defineEvaluation({
  key: 'dead-worker',
  dataset: ${JSON.stringify(numberedRows(210))},
  task({ index, input }) {
    if (index === 20 && process.env.DIES) for (const pid of [process.ppid, process.pid]) process.kill(pid, 'SIGKILL');
    return input.replace('q', 'a');
  },
  scorers: [exactMatch()],
  concurrency: 2,
});
`;

/** A backend that refuses its first deliveries, and has counted every row only after some polls. */
function slowBackend({ refusals = 0, polls = 0, waitForSummaryMs = 0 }) {
  const nothing = async () => {};
  return {
    name: 'slow',
    waitForSummaryMs,
    reconcile: nothing,
    createRun: async () => 'remote-run',
    async persistScores() {
      if (refusals-- > 0) throw { status: 403 };
    },
    async fetchSummary(_context, { rows: { total } }) {
      const finished = polls-- <= 0;
      const counts = { total, passed: finished ? total : 0, failed: 0, error: 0, pending: finished ? 0 : total };
      return { url: 'https://example.com/run', counts, passed: finished, finished };
    },
    closeRun: nothing,
  };
}

/** What shows that a history has taken the path for which it is recorded. */
const MARKS = {
  small: 'RowRetrying',
  paged: 'continuedExecutionRunId',
  reset: 'WORKFLOW_TASK_FAILED_CAUSE_RESET_WORKFLOW',
  batches: 'evals.batchProgress',
  budget: 'its tokenBudget of 25 is spent',
  'budget-batches': 'its tokenBudget of 500 is spent',
  halt: 'RunHalted',
  'halt-batches': 'RunHalted',
  'dead-worker': 'TIMEOUT_TYPE_HEARTBEAT',
  'delivery-healed': 'persistScores failed: HTTP 403',
  'delivery-failed': 'persistScores failed: HTTP 403',
  'remote-summary': 'EVENT_TYPE_TIMER_FIRED',
  'remote-summary-late': 'EVENT_TYPE_TIMER_FIRED',
};

/** Who recorded a history, and from which folder, is no part of its meaning. */
function anonymous(field, value) {
  if (['identity', 'stackTrace', 'stickyTaskQueue'].includes(field)) return undefined;
  return typeof value === 'string' ? value.replace(/^\d+@.*/, 'worker') : value;
}

/** Runs each kind of workflow, and saves the histories that are missing. */
export async function recordHistories() {
  mkdirSync(HISTORIES, { recursive: true });
  let broken = true;
  const seen = new Set();
  function task({ index, input }) {
    if (broken && index === 1) throw new TypeError('bug');
    if (index === 2 && !seen.has(input + broken) && seen.add(input + broken)) throw { status: 503 };
    return answerTo(input);
  }
  const slowly = (row) => (row.index === 4 ? sleep(3500, 'late') : task(row));
  const answer = ({ input }) => answerTo(input);
  const answerSlowly = (row) => sleep(row.index === 200 ? 3000 : 0, answer(row));
  const spend = (row, { record }) => (record({ usage: { inputTokens: 7, outputTokens: 3 } }), answer(row));
  const loseKey = (row) => (row.index < 2 ? answer(row) : Promise.reject({ status: 401 }));
  const evaluation = (key, rows, options) =>
    defineEvaluation({
      key,
      dataset: numberedRows(rows),
      task,
      scorers: [exactMatch()],
      retry: QUICK_RETRY,
      ...options,
    });
  const runToTheEnd = [
    evaluation('small', 3),
    evaluation('failed', 3, { minPersistedRatio: 1 }),
    evaluation('paged', 40, { batchSize: 1 }),
    evaluation('batches', 210, { task: slowly, concurrency: 2 }),
    evaluation('budget', 6, { task: spend, concurrency: 2, tokenBudget: 25 }),
    evaluation('budget-batches', 210, { task: spend, concurrency: 2, tokenBudget: 500 }),
    evaluation('halt', 12, { task: loseKey, concurrency: 2, haltAfter: 3 }),
    evaluation('halt-batches', 210, { task: loseKey, concurrency: 2, haltAfter: 3 }),
    evaluation('delivery-healed', 210, { task: answerSlowly, concurrency: 2, backend: slowBackend({ refusals: 1 }) }),
    evaluation('delivery-failed', 210, {
      task: answerSlowly,
      concurrency: 2,
      backend: slowBackend({ refusals: Infinity }),
    }),
    evaluation('remote-summary', 2, { task: answer, backend: slowBackend({ polls: 2, waitForSummaryMs: 60_000 }) }),
    evaluation('remote-summary-late', 2, {
      task: answer,
      backend: slowBackend({ polls: Infinity, waitForSummaryMs: 3000 }),
    }),
  ];
  const server = await startPagingServer();
  const { client, evals, store, taskQueue, run, history, stop } = await deploy(
    [
      ...runToTheEnd,
      evaluation('cancelled', 1, { task: () => (seen.add('hanging'), new Promise(() => {})) }),
      defineMonitor({ key: 'monitor', every: '1h', lag: 0, scorers: [scorer('fine', () => true)] }),
    ],
    { address: server.address, taskQueue: 'temporal-evals' },
  );

  /** Saves a run's last execution and those that it continued from. */
  async function save(id, name = id) {
    const file = (position) => join(HISTORIES, `${name}.${position + 1}.json`);
    if (existsSync(file(0))) return;
    const segments = [await history(id)];
    for (let before; (before = segments[0].events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId);)
      segments.unshift(await history(id, before));
    const saved = segments.map((segment) => JSON.parse(historyToJSON(segment), anonymous));
    if (
      !saved
        .map(historyText)
        .join()
        .includes(MARKS[name] ?? '')
    )
      throw new Error(`${name} lacks ${MARKS[name]}.`);
    for (const [position, segment] of saved.entries()) writeFileSync(file(position), `${JSON.stringify(segment)}\n`);
  }

  for (const { key } of runToTheEnd) {
    seen.clear();
    await run(key, { id: key }).finally(() => save(key));
  }
  const cancelled = await evals.start('cancelled', { id: 'cancelled' });
  await waitFor(() => seen.has('hanging'));
  await cancelled.cancel();
  await cancelled.result().catch(() => save('cancelled'));

  await store.spans.save({ spans: [chatSpan('hello', Date.now() - 1000)] });
  await client.workflow.execute('runMonitor', { workflowId: 'monitor', taskQueue, args: [{ monitor: 'monitor' }] });
  await save('monitor');

  broken = false;
  await reset(client, 'failed', undefined, workflowTasks(await history('failed')).at(-1));
  await client.workflow.getHandle('failed').result();
  await save('failed', 'reset');

  const { start } = project({ 'dying.eval.ts': DYING_EVALUATION }, { TEMPORAL_ADDRESS: server.address });
  const work = (env) => start(['worker', 'dying.eval.ts', '--task-queue', 'dead-worker'], env);
  const args = [{ evaluation: 'dead-worker' }];
  const orphan = await client.workflow.start('runEvaluation', {
    workflowId: 'dead-worker',
    taskQueue: 'dead-worker',
    args,
  });
  await work({ DIES: 'yes' }).ended;
  const heir = work();
  await orphan.result();
  await heir.kill('SIGKILL');
  await save('dead-worker');

  await stop().finally(server.stop);
}
