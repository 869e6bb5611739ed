import type { JsonObject } from '../../text/json';
import { message, readCall, readMessages } from './messages';
import type { Convention, Reading } from './reading';
import { usageUnder } from './usage';
import { decoded, listOf, nameOf, objectOf, parsed } from './values';

/** The Vercel AI SDK up to version 6. */
export const vercelAi: Convention = ({ attributes }) => {
  const operation = nameOf(attributes['ai.operationId']);
  if (operation === undefined) return {};
  if (/^ai\.(embed|rerank)/.test(operation)) return { kind: 'auxiliary' };
  if (operation === 'ai.toolCall') {
    const result = attributes['ai.toolCall.result'] ?? attributes['ai.toolCall.output'];
    const tool = {
      id: nameOf(attributes['ai.toolCall.id']),
      name: nameOf(attributes['ai.toolCall.name']),
      arguments: decoded(attributes['ai.toolCall.args'] ?? attributes['ai.toolCall.input']),
      result: parsed(result) ?? result,
    };
    return { kind: 'tool', tool };
  }

  const text = attributes['ai.response.text'] || attributes['ai.response.object'];
  const calls = listOf(parsed(attributes['ai.response.toolCalls'])).map(readCall);
  return {
    kind: /\.do(Generate|Stream)$/.test(operation) ? 'model' : 'wrapper',
    ...readPrompt(attributes),
    output: text || calls.length > 0 ? [message('assistant', [{ text: text ?? null }], calls)] : undefined,
    model: nameOf(attributes['ai.response.model']) ?? nameOf(attributes['ai.model.id']),
    ...usageUnder(attributes, 'ai.usage.'),
  };
};

function readPrompt(attributes: JsonObject): Reading {
  const { system, prompt, messages } = objectOf(parsed(attributes['ai.prompt']));
  return {
    instructions: system ? [message('system', system)] : undefined,
    input:
      typeof prompt === 'string'
        ? [message('user', prompt)]
        : readMessages(attributes['ai.prompt.messages'] ?? messages ?? prompt, 'user'),
  };
}
