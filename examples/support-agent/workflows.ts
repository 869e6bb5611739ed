// The agent: an ordinary Temporal workflow, which knows nothing of evaluations.
import {
  allHandlersFinished,
  condition,
  defineSignal,
  defineUpdate,
  proxyActivities,
  setHandler,
} from '@temporalio/workflow';
import type * as activities from './activities';
import type { Message } from './model';

const { chat, lookUpOrder, refund } = proxyActivities<typeof activities>({
  startToCloseTimeout: '30s',
  retry: { maximumAttempts: 3 },
});
const tools = { lookUpOrder, refund };

const SYSTEM: Message = {
  role: 'system',
  content: 'You are a support agent. Refund an order only if it was delivered.',
};

/** Answers one request. */
export function supportAgent(request: string): Promise<string> {
  return answer(request, [SYSTEM]);
}

/** The same agent as a chat: each message is the update `say`, until the signal `leave`. */
export async function supportChat(): Promise<void> {
  const messages = [SYSTEM];
  let hasLeft = false;
  setHandler(defineUpdate<string, [string]>('say'), (request) => answer(request, messages));
  setHandler(defineSignal('leave'), () => void (hasLeft = true));
  await condition(() => hasLeft && allHandlersFinished());
}

async function answer(request: string, messages: Message[]): Promise<string> {
  messages.push({ role: 'user', content: request });
  for (let turn = 0; turn < 10; turn++) {
    const [{ message }] = (await chat({ messages })).choices;
    messages.push(message);
    if (message.tool_calls === undefined) return message.content;
    for (const { id, function: call } of message.tool_calls) {
      const result = await tools[call.name](JSON.parse(call.arguments) as { order: string });
      messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
    }
  }
  return 'I will pass you on to a colleague.';
}
