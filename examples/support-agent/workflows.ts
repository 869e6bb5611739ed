// The agent: an ordinary Temporal workflow, which knows nothing of evaluations.
import { proxyActivities } from '@temporalio/workflow';
import type * as activities from './activities';
import type { Message } from './model';

const { chat, lookUpOrder, refund } = proxyActivities<typeof activities>({
  startToCloseTimeout: '30s',
  retry: { maximumAttempts: 3 },
});
const tools = { lookUpOrder, refund };

export async function supportAgent(request: string): Promise<string> {
  const messages: Message[] = [
    { role: 'system', content: 'You are a support agent. Refund an order only if it was delivered.' },
    { role: 'user', content: request },
  ];
  for (let turn = 0; turn < 10; turn++) {
    const [{ message }] = (await chat({ messages })).choices;
    if (message.tool_calls === undefined) return message.content;
    messages.push(message);
    for (const { id, function: call } of message.tool_calls) {
      const result = await tools[call.name](JSON.parse(call.arguments) as { order: string });
      messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
    }
  }
  return 'I will pass you on to a colleague.';
}
