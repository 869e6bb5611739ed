import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { startModelServer, toolReply } from '../support/model-server';
import { describeWithNewerNode, newerProject } from '../support/newer-node';
import { project } from '../support/project';
import { collect, waitFor } from '../support/wait';

const AGENT = {
  'workflows.js': `
    import { TemporalProvider } from '@temporalio/ai-sdk/workflow';
    import { proxyActivities } from '@temporalio/workflow';
    import { generateText, stepCountIs, tool } from 'ai';
    import { z } from 'zod';

    const { payBack } = proxyActivities({ startToCloseTimeout: '1m' });
    const provider = new TemporalProvider({ default: { retry: { maximumAttempts: 1 } } });

    export async function refundAgent(prompt) {
      const refund = tool({ inputSchema: z.object({ order: z.string() }), execute: ({ order }) => payBack(order) });
      const model = provider.languageModel('gpt-4o');
      return (await generateText({ model, prompt, tools: { refund }, stopWhen: stepCountIs(5) })).text;
    }`,
  'worker.mjs': `
    import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
    import { AiSdkPlugin } from '@temporalio/ai-sdk';
    import { NativeConnection, Worker } from '@temporalio/worker';

    const { TEMPORAL_ADDRESS: address, MODEL_URL: baseURL, QUEUE: taskQueue } = process.env;
    const worker = await Worker.create({
      connection: await NativeConnection.connect({ address }),
      taskQueue,
      workflowsPath: import.meta.dirname + '/workflows.js',
      activities: { payBack: async (order) => (console.log('Refunded', order), { refunded: order }) },
      plugins: [new AiSdkPlugin({ modelProvider: createOpenAICompatible({ name: 'stand-in', baseURL }) })],
    });
    console.log('Ready');
    await worker.run();`,
};

const EVALUATION = `
  import { defineEvaluation, toolCallsMatch, workflowTask } from 'temporal-evals';
  export default defineEvaluation({
    key: 'support',
    dataset: process.env.ORDERS.split(',').map((order) => ({
      input: order,
      expectedOutput: [{ name: 'refund', arguments: { order } }],
    })),
    task: workflowTask('refundAgent', { taskQueue: process.env.QUEUE }),
    scorers: [toolCallsMatch()],
    retry: { initialInterval: 5 },
  });`;

describeWithNewerNode('an agent of @temporalio/ai-sdk, in a process of its own', () => {
  const QUEUE = `ai-sdk-${randomUUID()}`;
  /** By order, what lets the model give the last answer that it holds back. */
  const held = new Map();
  let model;
  let worker;
  let client;

  const evaluation = (ORDERS) =>
    project(
      { 'support.eval.ts': EVALUATION },
      { QUEUE, ORDERS, EVALS_TEMPORAL_UI_URL: process.env.EVALS_TEST_TEMPORAL_UI },
    );
  const refundsOf = (letter) => worker.output.stdout.match(new RegExp(`(?<=Refunded )${letter}\\d`, 'g')).sort();
  const rowsOf = async (app, id) => (await app.call(['show', id, '--rows', '--json'])).json;

  beforeAll(async () => {
    model = await startModelServer(async ({ prompt: order, body, attempt }) => {
      if (order === 'F1' && attempt === 1)
        return { status: 503, body: { error: { message: 'The engine is currently overloaded.' } } };
      if (body.messages.length === 1) return toolReply(['refund', { order }]);
      if (!order.startsWith('F')) await new Promise((resolve) => held.set(order, resolve));
      return `Refunded ${order}.`;
    });
    client = new Client({ connection: await Connection.connect({ address: process.env.EVALS_TEST_TEMPORAL_ADDRESS }) });
    worker = newerProject(AGENT).script('worker.mjs', { QUEUE, MODEL_URL: model.url });
    await worker.prints(/Ready/);
  });
  afterAll(() => Promise.all([worker.kill('SIGKILL'), model.close(), client.connection.close()]));

  test('a retry after a kill attaches to its workflows, and a 503 gets a new one', async () => {
    const [app, id] = [evaluation('F1,K1,K2,K3'), randomUUID()];
    const command = app.start(['run', 'support.eval.ts', '--id', id]);
    await waitFor(async () => held.size === 3 && (await rowsOf(app, id))[0].status === 'passed');
    await command.kill('SIGKILL');
    // One ends while nobody waits for it.
    held.get('K1')();
    const retrying = app.start(['retry', id, '--json']);
    await waitFor(async () => (await rowsOf(app, id))[1].status === 'passed');
    for (const release of held.values()) release();

    const { code, json } = await retrying.ended;
    expect({ code, json }).toMatchObject({
      code: 0,
      json: [{ passed: true, usage: { inputTokens: 80, outputTokens: 40 }, calls: { unanswered: 0 } }],
    });
    expect([refundsOf('F'), refundsOf('K')]).toEqual([['F1'], ['K1', 'K2', 'K3']]);
    const workflows = () =>
      collect(client.workflow.list({ query: `TaskQueue = '${QUEUE}' AND ExecutionStatus != 'Running'` }));
    expect(await waitFor(async () => (await workflows()).length >= 5 && workflows())).toHaveLength(5);

    const row = (await rowsOf(app, id))[2];
    expect(row).toMatchObject({
      output: 'Refunded K2.',
      cost: 0.00015,
      trace: {
        model: 'gpt-4o',
        toolCalls: [{ name: 'refund', arguments: { order: 'K2' }, result: { refunded: 'K2' } }],
      },
      workflow: { url: `${process.env.EVALS_TEST_TEMPORAL_UI}/namespaces/default/workflows/${row.workflow.id}` },
    });
    await app.call(['report', id, 'out']);
    expect(readFileSync(join(app.folder, 'out/report.html'), 'utf8')).toContain(`<a href="${row.workflow.url}">`);
  });

  test('a cancel leaves none running', async () => {
    const command = evaluation('C1,C2').start(['run', 'support.eval.ts']);
    await waitFor(() => held.has('C1') && held.has('C2'));
    const query = `TaskQueue = '${QUEUE}' AND ExecutionStatus = 'Running'`;
    const running = await waitFor(async () => {
      const found = await collect(client.workflow.list({ query }));
      return found.length === 2 && found;
    });
    await command.kill('SIGINT');
    for (const { workflowId } of running)
      expect((await client.workflow.getHandle(workflowId).describe()).status.name).toMatch(/CANCELLED|TERMINATED/);
  });
});
