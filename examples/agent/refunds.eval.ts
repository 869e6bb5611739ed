// An agent with tools talks to a simulated customer over several turns, and is scored on what it did.
import { defineEvaluation, llm, type TaskContext, toolCalls, toolCallsMatch } from 'temporal-evals';
import { z } from 'zod';
import { agentModel, customerModel } from './models';

const agent = llm({ model: agentModel, instructions: 'Ask for the order. Refund it only if it was delivered.' });
const customer = llm({ model: customerModel, instructions: 'You are a customer. {{goal}} Say BYE when it is over.' });

const MAX_TURNS = 5;

async function converse({ input: goal }: { input: string }, context: TaskContext<unknown>): Promise<string> {
  const turns = ['How can I help?'];
  // The two take turns, and each sees the other as its user.
  const conversation = () =>
    turns.map((content, index) => ({ role: (turns.length - index) % 2 === 1 ? 'user' : 'assistant', content }));

  for (let turn = 0; turn < MAX_TURNS; turn++) {
    // The customer gets no tools. With its checkpoint, a retry does not pay for this turn again.
    const said = await context.checkpoint(`customer ${turn}`, () =>
      customer({ input: conversation(), variables: { goal } }, { ...context, tools: {} }),
    );
    if (said.includes('BYE')) break;
    turns.push(said);
    turns.push(await agent({ input: conversation() }, context));
  }
  return turns.join('\n');
}

const order = z.object({ order: z.string() });

export default defineEvaluation({
  key: 'refunds',
  dataset: [
    { input: 'You want a refund for order A1.', expectedOutput: [{ name: 'refund', arguments: { order: 'A1' } }] },
    { input: 'You want a refund for order B2, which has not come yet.', expectedOutput: [] },
  ],
  tools: {
    lookUp: { schema: order, execute: ({ order }) => (order === 'A1' ? 'delivered' : 'on its way') },
    refund: { schema: order, execute: () => 'refunded' },
  },
  task: converse,
  // The agent may look up what it likes, but its refunds must be exactly the expected ones.
  scorers: [toolCallsMatch({ only: ['refund'] }), toolCalls()],
});
