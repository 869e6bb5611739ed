import { hash } from 'node:crypto';

const message = (role, content) => ({ role, parts: [{ type: 'text', content }] });

/** A trace of one GenAI span. Its id follows from its input. */
export function chatSpan(input, startMs, { system } = {}) {
  const id = hash('sha256', input);
  return {
    traceId: id.slice(0, 32),
    spanId: id.slice(32, 48),
    name: 'chat',
    startMs,
    endMs: startMs + 250,
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.input.messages': JSON.stringify([...(system ? [message('system', system)] : []), message('user', input)]),
      'gen_ai.output.messages': JSON.stringify([message('assistant', `About ${input}`)]),
    },
  };
}
