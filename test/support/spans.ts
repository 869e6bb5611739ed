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

/**
 * The traces of a chat, one for each `[startMs, question, attributes?]`. Each repeats the turns before it, and its reply
 * is "About" and the question.
 */
export function sessionSpans(sessionId, turns, attributes = {}) {
  const history = [];
  return turns.map(([startMs, question, own]) => {
    const span = chatSpan(`${sessionId} ${history.length}`, startMs);
    const [asked, reply] = [message('user', question), message('assistant', `About ${question}`)];
    Object.assign(span.attributes, attributes, own, {
      'session.id': sessionId,
      'gen_ai.input.messages': JSON.stringify([...history, asked]),
      'gen_ai.output.messages': JSON.stringify([reply]),
    });
    history.push(asked, reply);
    return span;
  });
}
