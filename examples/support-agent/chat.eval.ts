// A model plays the customer, and each of its messages is an update to the agent's workflow:
//   npx temporal-evals run examples/support-agent/chat.eval.ts
import { conversation, defineEvaluation, toolCalls, toolCallsMatch, workflowTask } from 'temporal-evals';
import * as activities from './activities';
import { customer } from './customer';
import { remembers } from './judge';
import { supportChat } from './workflows';

const fakeRefund: typeof activities.refund = ({ order }) => Promise.resolve({ refunded: order });

export default defineEvaluation({
  key: 'support-chat',
  dataset: [
    { input: 'You want a refund for order A1.', expectedOutput: [{ name: 'refund', arguments: { order: 'A1' } }] },
    { input: 'You want a refund for order B2, which has not come yet.', expectedOutput: [] },
  ],
  task: conversation({
    agent: workflowTask(supportChat, {
      worker: { workflowsPath: require.resolve('./workflows'), activities: { ...activities, refund: fakeRefund } },
      turn: { update: 'say' },
      end: { signal: 'leave' },
    }),
    user: { model: customer, instructions: 'You are a polite customer of a shop.' },
  }),
  scorers: [toolCallsMatch({ only: ['refund'] }), remembers, toolCalls()],
});
