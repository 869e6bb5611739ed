// An application's own worker. It connects to Temporal on localhost:7233.
import { Worker } from '@temporalio/worker';
import { evalsPlugin } from 'temporal-evals';
import greeting from './greeting.eval';
import { requestApproval } from './steps';

const askInTheLog = requestApproval.implement(({ runId, better, worse }, { workflowId }) => {
  console.log(`Run ${runId}: ${better} rows better, ${worse} worse. To roll out, signal "approve" to ${workflowId}.`);
  return { ticket: workflowId };
});

async function main() {
  const worker = await Worker.create({
    taskQueue: 'my-app',
    workflowsPath: require.resolve('./workflows'),
    plugins: [evalsPlugin({ definitions: [greeting], steps: [askInTheLog] })],
  });
  await worker.run();
}

void main();
