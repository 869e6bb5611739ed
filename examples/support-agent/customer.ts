// A scripted customer, so that the example needs no key. Replace it with openaiCompatible({ … }).
import type { Model } from 'temporal-evals';

function nextMessage(prompt: string, lastHeard: string): string {
  if (lastHeard.includes('Write your first message')) return 'I would like a refund.';
  if (lastHeard.includes('Which order')) return `It is order ${/order ([A-Z]\d+)/.exec(prompt)?.[1] ?? 'unknown'}.`;
  return 'Thank you. [END]';
}

export const customer: Model = {
  provider: 'scripted',
  model: 'customer',
  generate({ messages }) {
    const text = nextMessage(JSON.stringify(messages[0]), JSON.stringify(messages.at(-1)));
    return Promise.resolve({ text, finish: 'complete' });
  },
};
