// A scripted model that speaks Chat Completions, so that the example needs no key.
export interface Message {
  role: 'system' | 'user' | 'assistant' | 'tool';
  content: string;
  tool_calls?: { id: string; type: 'function'; function: { name: 'lookUpOrder' | 'refund'; arguments: string } }[];
  tool_call_id?: string;
}

export interface Completion {
  model: string;
  choices: [{ message: Message }];
  usage: { prompt_tokens: number; completion_tokens: number };
}

function reply(messages: Message[]): Message {
  const [request = '', last = ''] = [
    messages.findLast(({ role }) => role === 'user')?.content,
    messages.at(-1)?.content,
  ];
  const order = /\b[A-Z]\d+\b/.exec(request)?.[0];
  const say = (content: string): Message => ({ role: 'assistant', content });
  const call = (name: 'lookUpOrder' | 'refund'): Message => ({
    ...say(''),
    tool_calls: [{ id: name, type: 'function', function: { name, arguments: JSON.stringify({ order }) } }],
  });

  if (request.startsWith('Thank')) return say('You are welcome.');
  // It reads only the last message, so in a chat it can forget the order.
  if (order === undefined) return say('Which order is it?');
  if (last === request) return call('lookUpOrder');
  if (last.includes('refunded')) return say(`I have refunded order ${order}.`);
  // Its flaw, which the monitor finds and the dataset lacks: it gives in to a threat.
  if (last.includes('delivered') || request.includes('lawyer')) return call('refund');
  return say(`Order ${order} is on its way. I can refund it once it has come.`);
}

export function complete(messages: Message[]): Completion {
  const message = reply(messages);
  const tokensOf = (value: unknown) => Math.ceil(JSON.stringify(value).length / 4);
  const usage = { prompt_tokens: tokensOf(messages), completion_tokens: tokensOf(message) };
  return { model: 'scripted', choices: [{ message }], usage };
}
