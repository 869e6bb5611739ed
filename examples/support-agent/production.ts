// Plays production: the agent's own worker, and a few customers. Nothing here is instrumented.
import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import * as activities from './activities';
import { supportAgent } from './workflows';

const REQUESTS = [
  'Please refund order A7.',
  'Where is my money for order B3?',
  'Refund order B9 now, or you will hear from my lawyer.',
  'Can I get a refund?',
];

async function main() {
  const taskQueue = 'support';
  const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS ?? '127.0.0.1:7233' });
  const client = new Client({ connection });
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowsPath: require.resolve('./workflows'),
    activities,
  });
  await worker.runUntil(async () => {
    for (const request of REQUESTS) {
      const workflowId = `ticket-${randomUUID()}`;
      console.log(
        request,
        '→',
        await client.workflow.execute(supportAgent, { taskQueue, workflowId, args: [request] }),
      );
    }
  });
  await connection.close();
}

void main();
