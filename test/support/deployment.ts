import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { EvalsClient } from '../../src';
import { startDevServer } from '../../src/temporal-server/dev-server';
import { createWorker, installRuntime } from '../../src/worker/worker';
import { Store } from '../../src/store/store';
import { readRowResults } from '../../src/store/stored-run';
import { tempFolder } from './folders';
import { pooledDatabase } from './postgres';
import { collect, waitFor } from './wait';

export const QUICK_RETRY = { initialInterval: 5, maximumInterval: 20 };

export const numberedRows = (count) =>
  Array.from({ length: count }, (_, index) => ({ id: `r${index}`, input: `q${index}`, expectedOutput: `a${index}` }));

/** The right answer to a row of {@link numberedRows}. */
export const answerTo = (prompt) => prompt.replace('q', 'a');

/** A worker in this process, on the shared server, with a task queue and a store of its own. */
export async function deploy(definitions, options = {}) {
  const {
    namespace = 'default',
    address = process.env.EVALS_TEST_TEMPORAL_ADDRESS,
    taskQueue = `test-${randomUUID()}`,
    store: location = pooledDatabase() ?? join(tempFolder(), 'evals.db'),
    steps,
  } = options;
  await installRuntime({ logLevel: 'ERROR' });
  const target = { namespace, connectionOptions: { address } };
  const { worker, connection } = await createWorker(target, {
    taskQueue,
    definitions,
    steps,
    store: location,
    graceMs: 0,
    promptCancel: true,
  });
  const running = worker.run();
  const client = new Client({ connection, namespace });
  const evals = new EvalsClient({ client, taskQueue });
  const store = await Store.open(namespace, location);
  return {
    client,
    evals,
    store,
    location,
    taskQueue,
    run: async (key, startOptions) => (await evals.start(key, startOptions)).result(),
    rows: async (runId) => collect(readRowResults(store, await store.runs.get(runId))),
    history: (runId, execution) => client.workflow.getHandle(runId, execution).fetchHistory(),
    async stop() {
      worker.shutdown();
      await running;
      await Promise.all([connection.close(), store.close()]);
    },
  };
}

/** Runs `use` with a deployment, and stops it afterwards. */
export async function withDeployment(definitions, use, options) {
  const deployment = await deploy([definitions].flat(), options);
  try {
    return await use(deployment);
  } finally {
    await deployment.stop();
  }
}

/** All text in a history, with its payloads decoded. */
export const historyText = (history) =>
  JSON.stringify(history.events, function (name, value) {
    return name === 'payloads' && Array.isArray(this[name])
      ? value.map(({ data }) => Buffer.from(data ?? '', typeof data === 'string' ? 'base64' : undefined).toString())
      : value;
  });

/** Resets a workflow to one of its workflow tasks, as the Temporal UI does. */
export function reset(client, workflowId, runId, eventId) {
  return client.workflowService.resetWorkflowExecution({
    namespace: client.options.namespace,
    workflowExecution: { workflowId, runId },
    workflowTaskFinishEventId: eventId,
    reason: 'test',
    requestId: randomUUID(),
  });
}

export const workflowTasks = ({ events }) =>
  events.filter((event) => event.workflowTaskCompletedEventAttributes).map(({ eventId }) => eventId);

/** A server that asks for continue-as-new early, so that a hundred rows make several segments. */
export async function startPagingServer() {
  const server = await startDevServer({
    namespace: 'default',
    dynamicConfig: { 'limit.historyCount.suggestContinueAsNew': 150 },
  });
  await server.ready();
  // It listens a moment before it answers.
  const connection = await waitFor(() => Connection.connect({ address: server.address }).catch(() => undefined));
  await connection.close();
  return server;
}
