import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { workflowExecutions } from '../../src';
import { readTrace } from '../../src/traces/read-trace';
import { workflowError } from '../../src/traces/workflow-runs';
import { completion } from '../support/model-server';
import { collect, waitFor } from '../support/wait';
import { startAgents } from './support';

const context = { signal: new AbortController().signal };
let agents;

beforeAll(async () => {
  agents = await startAgents({
    async answer({ messages }) {
      const { content } = messages.at(-1);
      if (content === 'Fail') throw new Error('No model');
      return completion(`Heard: ${content}`);
    },
  });
});
afterAll(() => agents.stop());

const start = (type, args, options) =>
  agents.client.workflow.start(type, { taskQueue: agents.taskQueue, workflowId: randomUUID(), args, ...options });

/** The trace of a workflow's last run, once that has closed, with the error that a monitor would give it. */
async function traceOf(handle) {
  await handle.result().catch(() => undefined);
  const { runId, type } = await handle.describe();
  await waitFor(async () => (await agents.list(`AND RunId = '${runId}' AND ExecutionStatus != 'Running'`)).length > 0);
  const trace = readTrace(await workflowExecutions({ type, client: agents.client }).read(runId, context));
  return { ...trace, error: workflowError(trace)?.message };
}

/** Resets a `late` workflow to its first task, and lets the new run go on. */
async function resetAndRelease(workflowId) {
  const handle = agents.client.workflow.getHandle(workflowId);
  await waitFor(async () => {
    const { type, historyLength } = await handle.describe().catch(() => ({}));
    return type === 'late' && historyLength >= 4;
  });
  await agents.client.workflowService.resetWorkflowExecution({
    namespace: 'default',
    workflowExecution: { workflowId, runId: (await handle.describe()).runId },
    workflowTaskFinishEventId: 4,
    requestId: randomUUID(),
  });
  await handle.signal('go');
  return handle;
}

const refunded = { input: 'Refund order A1', output: 'Done: A1', toolCalls: [{ name: 'refund' }], error: undefined };

test('a reset in a chain of continue-as-new leaves the trace whole', async () => {
  const { workflowId } = await start('continuesLate', [refunded.input]);
  expect(await traceOf(await resetAndRelease(workflowId))).toMatchObject(refunded);
});

test('a child that was reset is read from the run that answered its parent', async () => {
  const handle = await start('delegatesLate', [refunded.input]);
  await resetAndRelease(`${handle.workflowId}-child`);
  expect(await traceOf(handle)).toMatchObject(refunded);
});

test('an update that only approves is no turn of a chat', async () => {
  const handle = await start('approved', [refunded.input]);
  await waitFor(async () => (await handle.describe()).historyLength >= 22);
  await handle.executeUpdate('approve', { args: ['yes'] });
  expect(await traceOf(handle)).toMatchObject(refunded);
});

test.each([
  ['Bye', { input: 'Bye', output: 'Heard: Bye', error: undefined }],
  ['Fail', { input: 'Fail', output: null, error: "The workflow's last turn failed: No model" }],
])('a chat is read by its last turn, "%s"', async (last, expected) => {
  const handle = await start('chatting', []);
  for (const text of ['Hi', last]) await handle.executeUpdate('say', { args: [text] }).catch(() => undefined);
  await handle.signal('bye');
  expect(await traceOf(handle)).toMatchObject(expected);
});

test.concurrent.each(["it's", "x' OR WorkflowType != 'x"])('the type %s is listed, and no other', async (type) => {
  const from = new Date(Date.now() - 60_000);
  const handle = await start(type, [], { taskQueue: 'unpolled' });
  await handle.terminate();
  const { client } = agents;
  const closed = `WorkflowId = '${handle.workflowId}' AND ExecutionStatus != 'Running'`;
  await waitFor(async () => (await collect(client.workflow.list({ query: closed }))).length > 0);
  const ids = await collect(workflowExecutions({ type, client }).list({ from, to: new Date() }, context));
  expect(ids).toEqual([handle.firstExecutionRunId.replaceAll('-', '')]);
});
