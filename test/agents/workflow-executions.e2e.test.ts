import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { defineEvaluation, defineMonitor, latency, scorer, workflowExecutions, workflowTask } from '../../src';
import { listExecutions } from '../../src/agents/cluster';
import { QUICK_RETRY, withDeployment } from '../support/deployment';
import { project } from '../support/project';
import { collect, waitFor } from '../support/wait';
import { chat, codec, startAgents, withAgents } from './support';

const context = { signal: new AbortController().signal };
const runIds = {};
let agents;
let query;
let window;

const execute = async ({ client, taskQueue }, type, request, options) => {
  const handle = await client.workflow.start(type, {
    taskQueue,
    workflowId: randomUUID(),
    args: [request],
    ...options,
  });
  await handle.result().catch(() => undefined);
  runIds[request] = (await handle.describe()).runId;
  return handle;
};
const traceIdOf = (request) => runIds[request].replaceAll('-', '');
const closed = ({ list }, count) =>
  waitFor(async () => (await list("AND ExecutionStatus != 'Running'")).length === count);

beforeAll(async () => {
  agents = await startAgents({
    chat: (request) => (request.messages[0].content === 'Fail' ? Promise.reject(new Error('No model')) : chat(request)),
  });
  const { taskQueue } = agents;
  query = `TaskQueue = '${taskQueue}'`;
  const from = new Date();
  const task = workflowTask('chain', { taskQueue });
  await Promise.all([
    execute(agents, 'agent', 'Refund order A1', { workflowId: `${taskQueue}-ticket` }),
    execute(agents, 'agent', 'Fail'),
    execute(agents, 'waiting', 'Wait', { workflowExecutionTimeout: '1s' }),
    execute(agents, 'chain', 'Refund order C1'),
    execute(agents, 'nested', 'Refund order N1'),
    withDeployment(defineEvaluation({ key: 'offline', dataset: [{ input: 'Hi' }], task }), ({ run }) => run('offline')),
  ]);
  await closed(agents, 11);
  window = { from, to: new Date() };
});
afterAll(() => agents.stop());

/** Scores the window twice, and gives the rows of the second time and what the scorer was asked in both. */
async function monitor(options, more = {}) {
  const judged = [];
  const seen = scorer('seen', ({ input, output, trace }) => judged.push([input, output, trace.toolCalls.length]) > 0);
  const source = workflowExecutions({ query, ...options });
  const definition = defineMonitor({
    key: 'live',
    every: '1m',
    source,
    scorers: [seen, latency()],
    retry: QUICK_RETRY,
    ...more,
  });
  return withDeployment(definition, async ({ client, taskQueue, rows }) => {
    const ids = [randomUUID(), randomUUID()];
    for (const workflowId of ids)
      await client.workflow
        .execute('runMonitor', { workflowId, taskQueue, args: [{ monitor: 'live', window }] })
        .catch(() => undefined);
    return { judged: judged.sort(), rows: await rows(ids[1]) };
  });
}

test("it scores each closed workflow once, with another type's children and without an evaluation's", async () => {
  const { judged, rows } = await monitor({ type: 'agent' });
  expect(judged).toEqual([
    ['Refund order A1', 'Done: A1', 1],
    ['Refund order C1', 'Done: C1', 1],
  ]);
  expect(rows).toHaveLength(3);
  const id = `${agents.taskQueue}-ticket`;
  expect(rows.find((row) => row.id === traceIdOf('Refund order A1'))).toMatchObject({
    workflow: { namespace: 'default', id },
    trace: { cost: 0.00015, attributes: { 'workflow.id': id, 'workflow.status': 'completed' } },
  });
  expect(rows.find((row) => row.input === 'Fail')).toMatchObject({
    status: 'error',
    scores: [{ cause: 'WorkflowFailed', error: 'The workflow failed: No model' }, { status: 'passed' }],
  });
});

test('a chain with its children is one trace, and a timeout is an error', async () => {
  const [chain, nested, waiting] = await Promise.all(['chain', 'nested', 'waiting'].map((type) => monitor({ type })));
  expect(chain.judged).toEqual([['Refund order C1', 'Done: C1!', 1]]);
  expect(nested.judged).toEqual([['Refund order N1', 'Done: N1', 1]]);
  expect(waiting.rows).toMatchObject([{ status: 'error', scores: [{ cause: 'WorkflowTimedOut' }, {}] }]);
});

test('it fetches only the histories that are sampled', async () => {
  const prompts = new Set();
  const read = ({ type, args }) => void (type === 'chat' && prompts.add(args[0].messages[0].content));
  const { rows } = await monitor({ type: 'agent', read }, { maxTraces: 1 });
  expect([rows.length, prompts.size]).toEqual([1, 1]);
});

test('it follows pages, at no more than 10 calls a second', async () => {
  const { workflowService, options } = agents.client;
  let calls = 0;
  const listWorkflowExecutions = (request) => (
    calls++,
    workflowService.listWorkflowExecutions({ ...request, pageSize: 2 })
  );
  const startedAt = performance.now();
  expect(await collect(listExecutions({ options, workflowService: { listWorkflowExecutions } }, query))).toHaveLength(
    11,
  );
  expect(calls).toBeGreaterThan(5);
  expect(performance.now() - startedAt).toBeGreaterThan((calls - 2) * 100);
});

test('what has passed its retention is reported, and so is a bad query', async () => {
  const source = workflowExecutions({ type: 'agent', client: agents.client });
  const old = { from: new Date('2020-01-01'), to: new Date('2020-01-02') };
  await expect(collect(source.list(old, context))).rejects.toMatchObject({ type: 'HistoryExpired' });
  await expect(source.read(randomUUID(), context)).rejects.toMatchObject({ type: 'HistoryExpired' });
  const wrong = workflowExecutions({ type: "it's", query: 'Colour = 1', client: agents.client });
  await expect(collect(wrong.list(window, context))).rejects.toThrow(/Temporal answered: .*Colour/);
});

test('it decodes with the client, and never gives an empty trace without it', () =>
  withAgents(
    {},
    async (secret) => {
      await execute(secret, 'agent', 'Refund order S1');
      await closed(secret, 1);
      const read = (client) =>
        workflowExecutions({ type: 'agent', client }).read(traceIdOf('Refund order S1'), context);
      expect((await read(secret.client)).map(({ name }) => name)).toEqual(['agent', 'chat', 'chat', 'refund']);
      await expect(read(agents.client)).rejects.toMatchObject({ type: 'UnreadableHistory' });
    },
    { payloadCodecs: [codec] },
  ));

test('`traces show` reads a workflow from the source, and the same from its imported history', async () => {
  const { historyToJSON } = globalThis.requireOutside('@temporalio/common/lib/proto-utils');
  const app = project({
    'history.json': historyToJSON(await agents.client.workflow.getHandle(`${agents.taskQueue}-ticket`).fetchHistory()),
    'live.monitor.ts': `import { defineMonitor, latency, workflowExecutions } from 'temporal-evals';
      export default defineMonitor({ key: 'live', every: '1m', source: workflowExecutions({ type: 'agent' }), scorers: [latency()] });`,
  });
  const id = traceIdOf('Refund order A1');
  expect((await app.call(['traces', 'import', 'history.json', '--json'])).json).toMatchObject([{ traceIds: [id] }]);
  const imported = await app.call(['traces', 'show', id]);
  expect(imported.stdout).toMatch(
    /^workflow +\S+-ticket\n[^]*^tool +refund\(\{"order":"A1"\}\) → \{"refunded":"A1"\}/m,
  );
  expect(await app.call(['traces', 'show', id, '--file', 'live.monitor.ts'])).toEqual(imported);
});

test('`forget` finds a workflow by its id, and no later window reads it again', async () => {
  const app = project({
    'live.monitor.ts': `import { defineMonitor, scorer, workflowExecutions } from 'temporal-evals';
      const source = workflowExecutions({ type: 'agent', query: "WorkflowId = '${agents.taskQueue}-ticket'" });
      export default defineMonitor({ key: 'live', every: '1m', source, scorers: [scorer('any', () => true)] });`,
  });
  const times = ['--from', window.from.toISOString(), '--to', window.to.toISOString()];
  const score = async () => (await app.call(['monitor', 'run', 'live.monitor.ts', ...times, '--json'])).json[0];
  const { runId } = await score();
  await app.call(['forget', '--where', `workflow.id=${agents.taskQueue}-ticket`]);
  const { stdout, json } = await app.call(['show', runId, '--rows', '--json']);
  expect(json).toMatchObject([{ forgotten: true, status: 'passed' }]);
  expect(stdout).not.toMatch(/order A1|ticket/);
  const later = await app.call(['show', (await score()).runId, '--rows', '--json']);
  expect(later.json).toMatchObject([{ forgotten: true }]);
});
