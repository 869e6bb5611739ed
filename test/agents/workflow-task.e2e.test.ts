import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { activityInfo } from '@temporalio/activity';
import { defineEvaluation, toolCallsMatch, workflowTask } from '../../src';
import { ENGINE } from '../../src/models/engine-link';
import { deploy, QUICK_RETRY, withDeployment } from '../support/deployment';
import { waitFor } from '../support/wait';
import { chat, codec, refund, startAgents, withAgents, workflowBundle } from './support';

const evaluation = (task, inputs, options = {}) =>
  defineEvaluation({
    key: 'agent',
    dataset: inputs.map((input, index) => ({ id: `r${index}`, input })),
    task,
    retry: QUICK_RETRY,
    maxOutage: 0,
    ...options,
  });

/** Runs an evaluation, and gives its summary or its failure, and its rows. */
const run = (...definition) =>
  withDeployment(evaluation(...definition), async ({ run, rows, store }) => {
    const id = randomUUID();
    await run('agent', { id }).catch(() => undefined);
    return { record: await store.runs.get(id), rows: await rows(id) };
  });

const failing = (name, message) => Object.assign(new { [name]: class extends Error {} }[name](message), { name });

/** By request: what the model throws the next times that it has a tool's result. */
const faults = new Map();
/** The id of the workflow behind each refund, by order. */
const refunds = new Map();
const refundsOf = (order) => refunds.get(order) ?? [];
let agents;
let taskQueue;

beforeAll(async () => {
  agents = await startAgents({
    async chat(request) {
      const fault = request.messages.length > 1 && faults.get(request.messages[0].content)?.shift();
      if (fault) throw fault;
      return chat(request);
    },
    async refund({ order }) {
      refunds.set(order, [...refundsOf(order), activityInfo().workflowExecution.workflowId]);
      return refund({ order });
    },
    search: async ({ order }) => [{ id: 7, text: `About ${order}` }],
    overloaded: () => Promise.reject(failing('InternalServerError', '503 Try later')),
    badKey: () => Promise.reject(failing('AuthenticationError', '401 Incorrect API key provided')),
  });
  ({ taskQueue } = agents);
});
afterAll(() => agents.stop());

describe('a workflow as the task', () => {
  test('each row and trial has one workflow, whose history gives the trace and the cost', async () => {
    const expected = () => [{ name: 'refund', arguments: { order: 'A1' } }];
    const { rows, record } = await run(workflowTask('agent', { taskQueue }), ['Refund order A1'], {
      trials: 2,
      scorers: [toolCallsMatch({ expected })],
    });
    expect(record.summary.passed).toBe(true);
    expect(rows.map(({ workflow }) => workflow.id).sort()).toEqual(refundsOf('A1').sort());
    expect(new Set(refundsOf('A1')).size).toBe(2);
    expect(rows[0]).toMatchObject({
      output: 'Done: A1',
      cost: 0.00015,
      workflow: { namespace: 'default' },
      trace: {
        model: 'gpt-4o',
        usage: { inputTokens: 20, outputTokens: 10 },
        toolCalls: [{ name: 'refund', arguments: { order: 'A1' }, result: { refunded: 'A1' } }],
        messages: [
          { role: 'user', content: 'Refund order A1' },
          { role: 'assistant', content: '[tool call] refund({"order":"A1"})' },
          { role: 'tool', content: '{"refunded":"A1"}' },
          { role: 'assistant', content: 'Done: A1' },
        ],
      },
    });
  });

  test('it follows a child and a continue-as-new', async () => {
    const { rows } = await run(workflowTask('chain', { taskQueue }), ['Refund order C1']);
    expect(rows[0]).toMatchObject({
      output: 'Done: C1!',
      usage: { inputTokens: 20 },
      trace: { toolCalls: [{ name: 'refund' }] },
    });
  });

  test('a tokenBudget halts the run when the model reports no tokens, and keeps the row', () =>
    withAgents({ chat: async (request) => ({ ...(await chat(request)), usage: undefined }) }, async (silent) => {
      const task = workflowTask('agent', { taskQueue: silent.taskQueue });
      const { rows, record } = await run(task, ['Hi', 'Ho', 'Hu'], { tokenBudget: 1000, concurrency: 1 });
      expect(JSON.stringify(record)).toContain('its tokenBudget cannot count the calls of gpt-4o');
      expect(rows.map(({ status }) => status)).toEqual(['passed', 'pending', 'pending']);
    }));

  test('`args` makes the arguments, and `read` explains an activity', async () => {
    const task = workflowTask('lookUp', {
      taskQueue,
      args: ({ input }) => [input, 'de'],
      read: ({ type, result }) => (type === 'search' ? { documents: result } : undefined),
    });
    const { rows } = await run(task, ['D1']);
    expect(rows[0]).toMatchObject({
      output: { language: 'de' },
      trace: { toolCalls: [], documents: ['About D1'], documentIds: ['7'], usage: null },
    });
  });

  test("a task of one's own may call it twice, and its retry runs and counts neither again", async () => {
    const agent = workflowTask('agent', { taskQueue });
    let attempts = 0;
    async function task(row, context) {
      const answers = [await agent(row, context), await agent(row, context)];
      if (++attempts === 1) throw Object.assign(new Error('Busy'), { status: 503 });
      return answers;
    }
    const { rows } = await run(task, ['Refund order T1']);
    expect([attempts, refundsOf('T1').length]).toEqual([2, 2]);
    expect(rows[0]).toMatchObject({ usage: { inputTokens: 40 }, trace: { usage: { inputTokens: 40 } } });
  });

  test('payloads are decoded with the client, and are an error without it', async () => {
    const task = (options) =>
      workflowTask('agent', { worker: { workflowBundle: bundle, activities: { chat, refund } }, ...options });
    const bundle = await workflowBundle();
    const lenient = {
      ...codec,
      decode: (payloads) => (payloads[0]?.metadata.inner ? codec.decode(payloads) : payloads),
    };
    await withAgents(
      {},
      async ({ client, taskQueue }) => {
        for (const each of [workflowTask('agent', { taskQueue, client }), task({ client })])
          expect((await run(each, ['Refund order E1'])).rows[0].trace.toolCalls).toHaveLength(1);
        const [row] = (await run(workflowTask('agent', { taskQueue }), ['Refund order E2'])).rows;
        expect(row).toMatchObject({ status: 'error', cause: 'UnreadableHistory' });
        expect(row.error).toMatch(/Cannot decode a payload in event 5 .*binary\/flipped.*option `client`/);
      },
      { payloadCodecs: [lenient] },
    );
  });

  test.each([
    [{}, 'give either taskQueue or worker'],
    [{ taskQueue: 'a', worker: {} }, 'give either taskQueue or worker'],
    [{ worker: { taskQueue: 'a' } }, 'takes no taskQueue'],
    [{ taskQueue: 'a', client: {} }, 'must be a Client'],
  ])('it refuses the options %j', (options, message) => {
    expect(() => workflowTask('agent', options)).toThrow(message);
  });
});

describe('an agent that fails', () => {
  test('a 503 gets a new workflow and a 400 does not, and what each spent is counted', async () => {
    faults.set('Refund order F1', [failing('InternalServerError', '503 Try later')]);
    faults.set('Refund order F2', [failing('BadRequestError', '400 Too long')]);
    faults.set('Refund order F3', [new RangeError('No such customer')]);
    const { rows } = await run(workflowTask('agent', { taskQueue }), [
      'Refund order F1',
      'Refund order F2',
      'Refund order F3',
    ]);
    expect(rows[0]).toMatchObject({
      status: 'passed',
      usage: { inputTokens: 30 },
      workflow: { id: refundsOf('F1')[1] },
      trace: { usage: { inputTokens: 20 }, toolCalls: [{ name: 'refund' }] },
    });
    expect(rows[1]).toMatchObject({
      cause: 'HTTP 400',
      error: 'The workflow failed: 400 Too long',
      usage: { inputTokens: 10 },
      workflow: { id: refundsOf('F2')[0] },
    });
    expect(rows[2]).toMatchObject({ cause: 'WorkflowFailed', error: 'The workflow failed: No such customer' });
    expect(['F1', 'F2', 'F3'].map((order) => refundsOf(order).length)).toEqual([2, 1, 1]);
  });

  test.concurrent.each([
    ['a queue that nobody polls', 'agent', 'Hi', 'nobody', /no worker polls task queue "nobody" .* workflow "agent"/],
    [
      'an unknown workflow type',
      'agnet',
      'Hi',
      undefined,
      /no worker of task queue ".*" knows the workflow type "agnet"/,
    ],
    ['an unknown activity type', 'insistent', 'caht', undefined, /knows the activity type "caht"/],
  ])('%s halts the run, by name', async (_name, type, input, queue, message) => {
    const task = workflowTask(type, { taskQueue: queue ?? taskQueue });
    const { record, rows } = await run(task, [input, input, input], { concurrency: 1 });
    expect(record.failure).toMatchObject({ message: expect.stringMatching(message) });
    expect(rows.map(({ status }) => status)).toEqual(['error', 'pending', 'pending']);
    expect(await agents.statusOf(rows[0].workflow.id)).toBe('TERMINATED');
  });

  test.concurrent.each([
    ['an error in its own code', 'buggy', 'Hi', 'WorkflowFailed', /stuck on an error in its own code: Cannot read/],
    ['a refused key that it would retry for ever', 'insistent', 'badKey', 'HTTP 401', /"badKey" keeps failing: 401/],
  ])('%s is the error of its row', async (_name, type, input, cause, message) => {
    const [row] = (await run(workflowTask(type, { taskQueue }), [input])).rows;
    expect(row).toMatchObject({ cause, error: expect.stringMatching(message) });
    expect(await agents.statusOf(row.workflow.id)).not.toBe('RUNNING');
  });

  test.concurrent('a tool that no worker has is no low score, though the agent gets over it', async () => {
    const worker = { workflowBundle: await workflowBundle(), activities: { chat } };
    const [row] = (await run(workflowTask('agent', { worker }), ['Refund order G1'])).rows;
    expect(row.error).toContain('knows the activity type "refund"');
  });

  test.concurrent('a timeout stops the agent, and tells what held it up', async () => {
    let isSeenFailing = false;
    const { workflowService } = agents.client;
    async function describeWorkflowExecution(request) {
      const description = await workflowService.describeWorkflowExecution(request);
      isSeenFailing ||= Boolean(description.pendingActivities[0]?.lastFailure);
      return description;
    }
    const watching = Object.create(workflowService, {
      describeWorkflowExecution: { value: describeWorkflowExecution },
    });
    const client = Object.create(agents.client, { workflowService: { value: watching } });
    const agent = workflowTask('insistent', { taskQueue, client });
    function task(row, context) {
      // The row's time begins to run only once the failure has been seen.
      void context[ENGINE].offTheClock(() => waitFor(() => isSeenFailing));
      return agent(row, context);
    }
    const [row] = (await run(task, ['overloaded'], { rowTimeout: '1s', retry: { maximumAttempts: 1 } })).rows;
    expect(row).toMatchObject({ cause: 'timeout', error: expect.stringContaining('"overloaded" keeps failing: 503') });
    await waitFor(async () => (await agents.statusOf(row.workflow.id)) !== 'RUNNING');
  });
});

describe('a run that stops', () => {
  const release = (id) => agents.client.workflow.getHandle(id).signal('go');
  /** Waits until the nth workflow for an order has done all but return. */
  const waitingFor = (order, nth = 0) =>
    waitFor(async () => {
      const id = refundsOf(order)[nth];
      const { events = [] } = id ? await agents.client.workflow.getHandle(id).fetchHistory() : {};
      return events.filter((event) => event.activityTaskCompletedEventAttributes).length === 3 && id;
    });

  test.concurrent('a cancel counts what the agent spent, and what it returned then is no output', () =>
    withDeployment(evaluation(workflowTask('waiting', { taskQueue }), ['Refund order H1']), async ({ evals, rows }) => {
      const id = randomUUID();
      const handle = await evals.start('agent', { id });
      const first = await waitingFor('H1');
      await handle.cancel();
      await handle.result().catch(() => undefined);
      expect(await agents.client.workflow.getHandle(first).result()).toBe('half done');
      expect(await rows(id)).toMatchObject([{ status: 'pending', usage: { inputTokens: 20 } }]);

      const again = await evals.retry(id);
      await release(await waitingFor('H1', 1));
      await again.result();
      expect(await rows(id)).toMatchObject([{ output: 'Done: H1', usage: { inputTokens: 40 } }]);
    }),
  );

  test.concurrent('an agent that ignores the cancel is terminated, with its children', () =>
    withDeployment(evaluation(workflowTask('stubborn', { taskQueue }), ['Hi']), async ({ evals }) => {
      const handle = await evals.start('agent');
      const child = `${taskQueue}-child`;
      const { parentExecution } = await waitFor(() =>
        agents.client.workflow
          .getHandle(child)
          .describe()
          .catch(() => undefined),
      );
      const parent = agents.client.workflow.getHandle(parentExecution.workflowId);
      await waitFor(async () => (await parent.describe()).raw.pendingChildren[0]?.runId);
      await handle.cancel();
      await handle.result().catch(() => undefined);
      expect(await Promise.all([child, parent.workflowId].map(agents.statusOf))).toEqual(['TERMINATED', 'TERMINATED']);
    }),
  );

  test.concurrent("a worker's shutdown leaves the agent to the next worker", async () => {
    const definition = evaluation(workflowTask('waiting', { taskQueue }), ['Refund order I1']);
    const first = await deploy([definition]);
    const id = randomUUID();
    await first.evals.start('agent', { id });
    const agent = await waitingFor('I1');
    await first.stop();
    expect(await agents.statusOf(agent)).toBe('RUNNING');
    await release(agent);
    await withDeployment(
      definition,
      async ({ evals, rows }) => {
        await evals.getHandle(id).result();
        const [row] = await rows(id);
        expect(row).toMatchObject({ output: 'Done: I1', usage: { inputTokens: 20 } });
        // Its latency is that of the whole workflow, and not of this worker's short wait. Times are rounded.
        const { startTime, closeTime } = await agents.client.workflow.getHandle(agent).describe();
        expect(row.trace.latencyMs).toBeGreaterThan(closeTime - startTime - 10);
      },
      { taskQueue: first.taskQueue, store: first.location },
    );
    expect(refundsOf('I1')).toEqual([agent]);
  });

  test.concurrent('a cancel also stops an agent that no worker has taken up again', async () => {
    const definition = evaluation(workflowTask('waiting', { taskQueue }), ['Refund order J1']);
    const first = await deploy([definition]);
    const id = randomUUID();
    await first.evals.start('agent', { id });
    const agent = await waitingFor('J1');
    await waitFor(async () => (await agents.list(`AND WorkflowId = '${agent}'`)).length);
    await first.stop();
    await agents.client.workflow.getHandle(id).cancel();
    await withDeployment(
      definition,
      ({ evals }) =>
        evals
          .getHandle(id)
          .result()
          .catch(() => undefined),
      {
        taskQueue: first.taskQueue,
        store: first.location,
      },
    );
    expect(await agents.statusOf(agent)).not.toBe('RUNNING');
  });
});

describe('the option `worker`', () => {
  test("two runs at once do not take each other's tasks", async () => {
    const bundle = await workflowBundle();
    const results = await Promise.all(
      ['one', 'other'].map((name) => {
        const worker = { workflowBundle: bundle, activities: { chat, refund: async () => name } };
        return run(workflowTask('agent', { worker }), Array(6).fill('Refund order K1'));
      }),
    );
    const toolResults = results.map(({ rows }) => rows.map(({ trace }) => trace.toolCalls[0].result));
    expect(toolResults).toEqual([Array(6).fill('one'), Array(6).fill('other')]);
  });

  test('one that cannot start halts the run', async () => {
    const { record } = await run(workflowTask('agent', { worker: { workflowsPath: 'missing.js' } }), ['Hi']);
    expect(record.failure.message).toMatch(/workflowTask cannot start its worker: .*missing\.js/);
  });
});
