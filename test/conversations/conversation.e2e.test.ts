import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import { activityInfo } from '@temporalio/activity';
import { conversation, defineEvaluation, judge, llm, openaiCompatible, workflowTask } from '../../src';
import { writeBundle } from '../../src/bundle/write-bundle';
import { openStoredRun } from '../../src/store/stored-run';
import { startAgents } from '../agents/support';
import { startOpenAiBatches } from '../support/batch-server';
import { deploy, QUICK_RETRY, withDeployment } from '../support/deployment';
import { tempFolder } from '../support/folders';
import { completion, startModelServer, toolReply } from '../support/model-server';
import { waitFor } from '../support/wait';

const GOAL = 'Get the secret goal met.';
/** By model: what it answers. */
let replies;
let server;
const modelOf = (model, input) => openaiCompatible({ baseUrl: server.url, model, price: { input, output: 0 } });
/** A call of the agent costs $1, and one of the user $0.10. */
const agentOf = (options) => llm({ model: modelOf('agent', 100_000), instructions: 'Help.', ...options });
const userOf = (options) => ({ model: modelOf('user', 10_000), ...options });
const callsTo = (name) => server.calls.filter(({ body }) => body.model === name).map(({ body }) => body.messages);
const turnOf = ({ body }) => body.messages.length / 2;
const saying =
  (...messages) =>
  (call) =>
    messages[turnOf(call) - 1] ?? '[END]';
const linesOf = ({ trace }) => trace.messages.map(({ role, content }) => `${role}: ${content}`);

const evaluation = (task, options) =>
  defineEvaluation({ key: 'chat', dataset: [{ input: GOAL }], task, retry: QUICK_RETRY, maxOutage: 0, ...options });

async function runIn({ run, rows, store }, options) {
  const id = randomUUID();
  const failure = await run('chat', { id, ...options }).then(
    () => undefined,
    (error) => error,
  );
  const { summary } = await store.runs.get(id);
  const all = await rows(id);
  return { id, summary, failure, rows: all, row: all[0] };
}
const run = (...definition) => withDeployment(evaluation(...definition), runIn);

beforeAll(async () => void (server = await startModelServer((call) => replies[call.body.model](call))));
afterAll(() => server.close());
beforeEach(() => {
  server.calls.length = 0;
  replies = { agent: ({ prompt }) => `Re ${prompt}`, user: saying('one', 'two'), judge: () => '{"score":1}' };
});

describe('a model as the user', () => {
  test('the agent keeps its prompt and its tool calls, hears only the messages, and has the trace to itself', async () => {
    replies.user = saying('<think>The secret plan.</think>one', 'Yes, do it. **[END]** The secret was met.');
    replies.agent = ({ body, prompt }) =>
      body.messages.at(-1).role === 'user' ? toolReply(['act', {}]) : `Re ${prompt}`;
    const task = conversation({
      agent: agentOf({ instructions: 'Help in {{shop}}.' }),
      user: userOf({ instructions: 'Be {{mood}}.' }),
    });
    const { row, summary } = await run(task, {
      dataset: [{ input: GOAL, variables: { shop: 'Oslo', mood: 'curt' } }],
      tools: { act: { schema: { type: 'object' }, execute: () => 'ok' } },
      scorers: [judge('good', { model: modelOf('judge', 1000), rubric: 'Good.' })],
    });
    const steps = ['assistant: [tool call] act({})', 'tool: ok'];
    expect(linesOf(row)).toEqual([
      'system: Help in Oslo.',
      ...['one', 'Yes, do it.'].flatMap((text) => [`user: ${text}`, ...steps, `assistant: Re ${text}`]),
    ]);
    expect(callsTo('agent').at(-1)).toHaveLength(8);
    expect(JSON.stringify(callsTo('agent'))).not.toContain('secret');
    expect(callsTo('user')[1]).toMatchObject([
      { role: 'system', content: expect.stringMatching(/Be curt\..*secret goal/s) },
      { role: 'user' },
      { role: 'assistant', content: 'one' },
      { role: 'user', content: 'Re one' },
    ]);
    expect(row).toMatchObject({
      output: 'Re Yes, do it.',
      trace: {
        model: 'agent',
        cost: 4,
        usage: { inputTokens: 40 },
        toolCalls: [{ name: 'act' }, { name: 'act' }],
        attributes: { 'conversation.turns': 2, 'conversation.endedBy': 'user' },
      },
    });
    expect(summary.cost).toEqual({ usd: 4.21, task: 4, user: 0.2, scorers: { good: 0.01 }, unpricedCalls: 0 });
    expect(callsTo('judge')[0][1].content).toMatch(/<conversation-.*Re one.*Re Yes.*<\/conversation-/s);
  });

  test.each([
    [['one', 'two'], 'user'],
    [['one', 'two', 'three'], 'maxTurns'],
  ])('at maxTurns 2, a user with the messages %j is ended by %s', async (messages, endedBy) => {
    replies.user = saying(...messages);
    const { row } = await run(conversation({ agent: agentOf(), user: userOf(), maxTurns: 2 }));
    expect(linesOf(row).slice(-2)).toEqual(['user: two', 'assistant: Re two']);
    expect(row.trace.attributes['conversation.endedBy']).toBe(endedBy);
  });

  test('an empty reply is asked for again, and no earlier turn is', async () => {
    let isFirst = true;
    replies.user = (call) => (turnOf(call) === 2 && isFirst ? ((isFirst = false), ' ') : saying('one', 'two')(call));
    const { row, summary } = await run(conversation({ agent: agentOf(), user: userOf() }));
    expect(row).toMatchObject({ output: 'Re two', trace: { cost: 2 } });
    expect(summary.cost).toMatchObject({ task: 2, user: 0.4 });
  });

  test.each([
    ['[END]', 'unreadable_user_reply'],
    [{ status: 400 }, 'HTTP 400'],
  ])('a user that only gives %j makes an error, and no score', async (reply, cause) => {
    replies.user = () => reply;
    const { row } = await run(conversation({ agent: agentOf(), user: userOf() }));
    expect(row).toMatchObject({ status: 'error', cause, error: expect.stringMatching(/^The simulated user failed/) });
    expect(callsTo('agent')).toEqual([]);
  });

  test('trials have conversations of their own, which the cache spares, and a rescore shows its judge', async () => {
    const scorers = [judge('good', { model: modelOf('judge', 0), rubric: 'Good.' })];
    const task = conversation({ agent: agentOf(), user: userOf() });
    await withDeployment(evaluation(task, { cache: true, trials: 2, scorers }), async (deployment) => {
      const first = await runIn(deployment);
      expect(first.summary.cost).toMatchObject({ task: 4, user: 0.6 });
      const second = await runIn(deployment);
      expect(second.summary).toMatchObject({ calls: { made: 0, reused: 12 }, cost: { task: 0, user: 0 } });
      expect(second.row.trace).toMatchObject({ cost: 2, messages: first.row.trace.messages });

      const rescored = await runIn(deployment, { rescore: { runId: first.id }, cache: false });
      expect(rescored.row.trace.attributes).toEqual(first.row.trace.attributes);
      expect(callsTo('judge')).toHaveLength(4);
      expect(callsTo('judge')[3]).toEqual(callsTo('judge')[0]);

      const bundle = join(tempFolder(), 'bundle');
      await writeBundle(await openStoredRun(deployment.store, await deployment.store.runs.get(first.id)), bundle);
      await runIn(deployment, { rescore: { bundle }, cache: false });
      expect(callsTo('judge').slice(4)).toEqual(callsTo('judge').slice(0, 2));
    });
  });

  test("through a batch API it goes on from its checkpoints, also after the agent's failure, on the user's account", async () => {
    const batches = await startOpenAiBatches(saying('one', 'two'));
    const model = openaiCompatible({ baseUrl: batches.url, model: 'user', price: { input: 20_000, output: 0 } });
    const heard = [];
    const agent = (messages) => {
      if (heard.push(messages.at(-1).content) === 1) throw Object.assign(new Error('Busy'), { status: 503 });
      return 'Yes.';
    };
    const { row, summary } = await run(conversation({ agent, user: { model } }), { batchApi: { poll: 10 } }).finally(
      batches.close,
    );
    expect([row.status, heard, batches.batches.length]).toEqual(['passed', ['one', 'one', 'two'], 3]);
    expect(summary.cost).toMatchObject({ usd: 0.3, task: null, user: 0.3 });
    expect(row.trace.latencyMs).toEqual(expect.any(Number));
  });

  test.each([{ costBudget: 0.25 }, { tokenBudget: 40 }])('the user counts toward %j', async (budget) => {
    const dataset = ['a', 'b', 'c', 'd'].map((input) => ({ input }));
    const task = conversation({ agent: () => 'Free.', user: userOf() });
    const { summary } = await run(task, { dataset, concurrency: 1, ...budget });
    expect(summary).toMatchObject({ passed: false, failure: { message: expect.stringMatching(/budget/i) } });
    expect(summary.rows.pending).toBeGreaterThan(0);
  });
});

describe('a scripted user', () => {
  test("a function gets the variables and checkpoints of each turn's own, and its latency is that of all turns", async () => {
    const script = Array.from({ length: 12 }, (_, turn) => `m${turn}`);
    const answered = [];
    const agent = async (messages, { checkpoint, variables, record }) => {
      const heard = await checkpoint('hear', () => messages.at(-1).content);
      if (heard === 'm0') await new Promise((resolve) => setTimeout(resolve, 300));
      if (answered.push(heard) === 7) throw Object.assign(new Error('Busy'), { status: 503 });
      record({ toolCalls: [{ name: heard }] });
      return `${variables.word} ${heard}`;
    };
    const { row } = await run(conversation({ agent }), { dataset: [{ input: script, variables: { word: 'Re' } }] });
    expect(answered).toEqual(script.toSpliced(6, 0, 'm6'));
    expect(linesOf(row)).toEqual(script.flatMap((text) => [`user: ${text}`, `assistant: Re ${text}`]));
    expect(row.trace.toolCalls.map(({ name }) => name)).toEqual(script);
    expect(row.trace.latencyMs).toBeGreaterThanOrEqual(299);
  });

  test("a function's own messages stand for the conversation only if they hold every turn", async () => {
    function agent(messages, { record, variables }) {
      record({ messages: [{ role: 'system', content: 'Help.' }, ...messages.slice(-variables.memory)] });
      return 'Yes';
    }
    const dataset = [1, 3].map((memory) => ({ id: `${memory}`, input: ['one', 'two'], variables: { memory } }));
    const { rows } = await run(conversation({ agent }), { dataset });
    const said = ['user: one', 'assistant: Yes', 'user: two', 'assistant: Yes'];
    expect(rows.map(linesOf)).toEqual([said, ['system: Help.', ...said]]);
  });

  test('a goal with no user, and a prompt with the input in it, are refused before any call', async () => {
    const failureOf = (task) => withDeployment(evaluation(task), ({ run }) => run('chat').catch((error) => error));
    expect((await failureOf(conversation({ agent: agentOf() }))).message).toMatch(/list of the user's messages/);
    const leaking = conversation({ agent: agentOf({ instructions: 'Do {{input}}' }), user: userOf() });
    expect(() => leaking.describe({})).toThrow(/cannot use \{\{input\}\}/);
    expect(() => conversation({ agent: workflowTask('chatting', { taskQueue: 'q' }) })).toThrow(/turn: /);
    expect(server.calls).toEqual([]);
  });
});

test("record({ messages }) sets the trace's messages, whatever else the task asks a model", async () => {
  const messages = [
    { role: 'user', content: 'Hi' },
    { role: 'assistant', content: [{ type: 'text', text: 'Hello' }] },
  ];
  const { row } = await run(async (given, context) => {
    await agentOf()(given, context);
    await context.checkpoint('chat', () => context.record({ messages }));
    return agentOf()(given, context);
  });
  expect(linesOf(row)).toEqual(['user: Hi', 'assistant: Hello']);
});

describe('a workflow as the agent', () => {
  let agents;
  /** Each message that reached the agent's model, with its workflow. */
  let heard;
  let beforeAnswer;
  const chatting = (settings = {}, options = { end: { signal: 'bye' } }) =>
    workflowTask('chatting', {
      taskQueue: agents.taskQueue,
      turn: { update: 'say' },
      args: () => [settings],
      ...options,
    });
  const SCRIPT = { dataset: [{ input: ['one', 'two', 'two'] }] };
  const textsHeard = () => heard.map(({ text }) => text);

  beforeAll(async () => {
    agents = await startAgents({
      async answer({ messages }) {
        heard.push({ text: messages.at(-1).content, id: activityInfo().workflowExecution.workflowId });
        await beforeAnswer(heard.length);
        return { ...completion(`Reply ${(messages.length + 1) / 2}`), model: 'gpt-4o' };
      },
    });
  });
  afterAll(() => agents.stop());
  beforeEach(() => void ([heard, beforeAnswer] = [[], () => undefined]));

  test.each([false, true])('a lost worker sends no message twice (continue-as-new: %s)', async (continues) => {
    const definition = () => evaluation(conversation({ agent: chatting({ continues }) }), SCRIPT);
    const first = await deploy([definition()]);
    let release;
    beforeAnswer = (count) => count === 2 && new Promise((resolve) => (release = resolve));
    const id = randomUUID();
    await first.evals.start('chat', { id });
    await waitFor(() => release);
    await first.stop();
    // The agent answers, and moves on, while nobody listens.
    const handle = agents.client.workflow.getHandle(heard[0].id);
    const { runId } = await handle.describe();
    release();
    if (continues) await waitFor(async () => (await handle.describe()).runId !== runId);

    const [row] = await withDeployment(
      definition(),
      ({ client, rows }) =>
        client.workflow
          .getHandle(id)
          .result()
          .then(() => rows(id)),
      { taskQueue: first.taskQueue, store: first.location },
    );
    expect(textsHeard()).toEqual(['one', 'two', 'two']);
    expect(row).toMatchObject({ output: 'Reply 3', usage: { inputTokens: 30 }, trace: { model: 'gpt-4o' } });
    expect(linesOf(row)).toHaveLength(6);
    expect(await agents.statusOf(row.workflow.id)).toBe('COMPLETED');
  });

  test("it outlasts the user's failure, and with no signal to end on it is cancelled", async () => {
    let isFirst = true;
    replies.user = (call) => (turnOf(call) === 2 && isFirst ? ((isFirst = false), '') : saying('one', 'two')(call));
    const { row, summary } = await run(conversation({ agent: chatting({}, {}), user: userOf() }));
    expect(textsHeard()).toEqual(['one', 'two']);
    expect(row).toMatchObject({ status: 'passed', output: 'Reply 2', trace: { usage: { inputTokens: 20 } } });
    expect(summary.cost).toMatchObject({ task: 0.00015, user: 0.4 });
    expect(await agents.statusOf(row.workflow.id)).toBe('CANCELLED');
  });

  test('one whose user keeps failing is not left open, and its turns are paid for', async () => {
    replies.user = saying('one', '');
    const { row } = await run(conversation({ agent: chatting(), user: userOf() }));
    expect(row).toMatchObject({ cause: 'unreadable_user_reply', cost: 0.500075 });
    expect(await agents.statusOf(heard[0].id)).toBe('CANCELLED');
  });

  test('a turn that fails with a 503 gets a new workflow, and both are paid for', async () => {
    beforeAnswer = (count) => count === 2 && Promise.reject(new Error('503 Try later'));
    const { row } = await run(conversation({ agent: chatting() }), SCRIPT);
    expect(textsHeard()).toEqual(['one', 'two', 'one', 'two', 'two']);
    expect(row).toMatchObject({ output: 'Reply 3', usage: { inputTokens: 40 }, trace: { usage: { inputTokens: 30 } } });
  });

  test('one that the server has lost starts from the first message', async () => {
    let isFirst = true;
    replies.user = async (call) => {
      if (turnOf(call) !== 2 || !isFirst) return saying('one', 'two')(call);
      isFirst = false;
      const workflowExecution = { workflowId: heard[0].id };
      await agents.client.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution });
      await waitFor(() =>
        agents.statusOf(heard[0].id).then(
          () => false,
          () => true,
        ),
      );
      return { status: 503 };
    };
    const { row } = await run(conversation({ agent: chatting(), user: userOf() }));
    expect(textsHeard()).toEqual(['one', 'one', 'two']);
    expect(row.output).toBe('Reply 2');
  });

  test.each([
    [{ leavesAfter: 1 }, 'say', /ended before it answered/],
    [{}, 'talk', /update failed: .*talk/],
  ])('with %j and the update %s, the row is an error', async (settings, update, error) => {
    const { row } = await run(conversation({ agent: chatting(settings, { turn: { update } }) }), SCRIPT);
    expect(row).toMatchObject({ status: 'error', error: expect.stringMatching(error) });
  });
});
