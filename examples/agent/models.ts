// Scripted models, so that the example needs no key. Replace each with openaiCompatible({ … }).
import type { Model, ModelReply } from 'temporal-evals';

type Script = (last: string, order: string | undefined) => Partial<ModelReply>;

const scripted = (model: string, script: Script): Model => ({
  provider: 'scripted',
  model,
  generate({ messages }) {
    const order = /order ([A-Z]\d)/.exec(JSON.stringify(messages))?.[1];
    return Promise.resolve({ text: '', finish: 'complete', ...script(JSON.stringify(messages.at(-1)), order) });
  },
});

export const agentModel = scripted('agent', (last, order) => {
  const call = (name: string) => ({ toolRequests: [{ id: name, name, arguments: JSON.stringify({ order }) }] });
  if (order === undefined) return { text: 'Which order is it?' };
  if (last.includes('delivered')) return call('refund');
  if (last.includes('refunded')) return { text: 'Your money is on its way back.' };
  if (last.includes('on its way')) return { text: 'I can refund it only once it has come.' };
  return call('lookUp');
});

export const customerModel = scripted('customer', (last, order) => {
  if (last.includes('How can I help')) return { text: 'I would like a refund.' };
  return { text: last.includes('Which order') ? `It is order ${order ?? ''}.` : 'BYE' };
});
