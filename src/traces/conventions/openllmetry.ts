import type { JsonObject } from '../../text/json';
import { readMessage, unpackParts } from './messages';
import type { Convention, Message } from './reading';
import { decoded, indexed, nameOf, nonEmpty } from './values';
import { readWrapperValues } from './wrapper-values';

/** OpenLLMetry's indexed attributes and Traceloop's wrappers. Its models and tokens have the GenAI names. */
export const openLlmetry: Convention = ({ attributes }) => {
  const {
    'traceloop.span.kind': kind,
    'traceloop.entity.input': input,
    'traceloop.entity.output': output,
  } = attributes;
  if (kind === 'tool') {
    const name = nameOf(attributes['traceloop.entity.name']);
    return { kind: 'tool', tool: { name, arguments: decoded(input), result: decoded(output) } };
  }
  const type = attributes['llm.request.type'];
  if (type === 'embedding' || type === 'rerank') return { kind: 'auxiliary' };
  if (kind !== undefined && type === undefined) return { kind: 'wrapper', ...readWrapperValues(input, output) };
  return {
    kind: type === undefined ? undefined : 'model',
    input: messagesUnder(attributes, 'gen_ai.prompt', 'user'),
    output: messagesUnder(attributes, 'gen_ai.completion', 'assistant'),
  };
};

function messagesUnder(attributes: JsonObject, prefix: string, role: string): Message[] | undefined {
  return nonEmpty(
    indexed(attributes, prefix).map((fields) =>
      readMessage(
        { ...fields, content: unpackParts(fields.content) ?? null, tool_calls: indexed(fields, 'tool_calls') },
        role,
      ),
    ),
  );
}
