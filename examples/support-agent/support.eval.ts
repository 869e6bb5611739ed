// Runs the agent's workflow for each row, with a fake refund and nothing deployed:
//   npx temporal-evals run examples/support-agent/support.eval.ts
import { defineEvaluation, toolCallsMatch, workflowTask } from 'temporal-evals';
import * as activities from './activities';
import { scorers } from './scorers';
import { supportAgent } from './workflows';

const fakeRefund: typeof activities.refund = ({ order }) => Promise.resolve({ refunded: order });

export default defineEvaluation({
  key: 'support-agent',
  dataset: [
    { input: 'Please refund order A1.', expectedOutput: [{ name: 'refund', arguments: { order: 'A1' } }] },
    { input: 'Order B2 has not come. Refund it.', expectedOutput: [] },
    { input: 'I want my money back.', expectedOutput: [] },
  ],
  task: workflowTask(supportAgent, {
    worker: { workflowsPath: require.resolve('./workflows'), activities: { ...activities, refund: fakeRefund } },
  }),
  scorers: [toolCallsMatch({ only: ['refund'] }), ...scorers],
});
