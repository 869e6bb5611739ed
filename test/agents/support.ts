import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger, NativeConnection, Worker } from '@temporalio/worker';
import { installRuntime } from '../../src/worker/worker';
import { completion, toolReply } from '../support/model-server';
import { collect } from '../support/wait';

let bundling;
export const workflowBundle = () =>
  (bundling ??= bundleWorkflowCode({
    workflowsPath: require.resolve('./fixtures/workflows'),
    logger: new DefaultLogger('ERROR'),
  }));

/** A model that refunds the order that a request names, and then says so. Each call takes 10 and 5 tokens. */
export async function chat({ messages }) {
  const order = /order (\w+)/.exec(messages[0].content)?.[1];
  const isDue = order !== undefined && messages.length === 1;
  return { ...(isDue ? toolReply(['refund', { order }]).body : completion(`Done: ${order}`)), model: 'gpt-4o' };
}

export const refund = async ({ order }) => ({ refunded: order });

const flipped = (data) => Uint8Array.from(data, (byte) => byte ^ 0x55);

/** Makes payloads unreadable to anyone who lacks it. */
export const codec = {
  encode: async (payloads) =>
    payloads.map(({ metadata, data }) => ({
      metadata: { encoding: Buffer.from('binary/flipped'), inner: metadata.encoding },
      data: flipped(data ?? []),
    })),
  decode: async (payloads) =>
    payloads.map(({ metadata, data }) => ({ metadata: { encoding: metadata.inner }, data: flipped(data) })),
};

/** The agent's own worker, on a queue of its own. */
export async function startAgents(activities = {}, dataConverter) {
  await installRuntime({ logLevel: 'ERROR' });
  const taskQueue = `agents-${randomUUID()}`;
  const connection = await NativeConnection.connect({ address: process.env.EVALS_TEST_TEMPORAL_ADDRESS });
  const worker = await Worker.create({
    connection,
    taskQueue,
    dataConverter,
    workflowBundle: await workflowBundle(),
    activities: { chat, refund, ...activities },
  });
  const running = worker.run();
  const client = new Client({ connection, dataConverter });
  return {
    taskQueue,
    client,
    /** Its workflows, as far as the index has them. */
    list: (query = '') => collect(client.workflow.list({ query: `TaskQueue = '${taskQueue}' ${query}` })),
    statusOf: async (id) => (await client.workflow.getHandle(id).describe()).status.name,
    async stop() {
      worker.shutdown();
      await running;
      await connection.close();
    },
  };
}

export async function withAgents(activities, use, dataConverter) {
  const agents = await startAgents(activities, dataConverter);
  try {
    return await use(agents);
  } finally {
    await agents.stop();
  }
}
