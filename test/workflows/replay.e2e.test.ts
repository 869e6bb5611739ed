import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Worker } from '@temporalio/worker';
import { installRuntime } from '../../src/runtime/worker';
import { shippedBundlePath } from '../../src/runtime/workflow-bundle';
import { historyText } from '../support/deployment';
import { collect } from '../support/wait';
import { HISTORIES, recordHistories } from './replay-recorder';

// `RECORD_HISTORIES=name npm test -- replay` adds a set under that name. Released sets are never changed or removed.
const recordAs = process.env.RECORD_HISTORIES;

const read = (name) => JSON.parse(readFileSync(join(HISTORIES, name), 'utf8'));

test('recorded histories replay against the current workflow code', async () => {
  await installRuntime({ logLevel: 'ERROR' });
  if (recordAs) await recordHistories(recordAs);
  const histories = readdirSync(HISTORIES).map((name) => ({ workflowId: name, history: read(name) }));

  const results = await collect(
    Worker.runReplayHistories({ workflowBundle: { codePath: shippedBundlePath() } }, histories),
  );
  expect(results.map(({ workflowId, error }) => [workflowId, error?.message])).toEqual(
    histories.map(({ workflowId }) => [workflowId, undefined]),
  );
});

test.each([
  ['small.1', 'evals.evaluateRow'],
  ['paged.2', 'continuedExecutionRunId'],
  ['reset.1', 'WORKFLOW_TASK_FAILED_CAUSE_RESET_WORKFLOW'],
  ['budget.1', 'its tokenBudget of 25 is spent'],
  ['budget-spans.1', 'tokenAllowance'],
  ['halt.1', 'RunHalted'],
  ['halt-spans.1', 'RunHalted'],
  ['dead-worker.1', 'TIMEOUT_TYPE_HEARTBEAT'],
  ['delivery-healed.1', 'All finished rows'],
  ['delivery-failed.1', 'persistScores failed: HTTP 403'],
  ['remote-summary.1', 'EVENT_TYPE_TIMER_FIRED'],
  ['remote-summary-late.1', 'EVENT_TYPE_TIMER_FIRED'],
])('the released history %s holds %s', (name, mark) => {
  const history = read(`v0.1.${name}.json`);
  const summaries = history.events.map(({ userMetadata }) => atob(userMetadata?.summary?.data ?? ''));
  expect(historyText(history) + summaries.join()).toContain(mark);
});
