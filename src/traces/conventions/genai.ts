import { asText, isRecord, type Json, type JsonObject } from '../../common/json';
import { message, readMessages } from './messages';
import type { Convention, Message, Reading } from './reading';
import { countOf, decoded, listOf, nameOf, nonEmpty, objectOf, parsed } from './values';

const KINDS = new Map<unknown, Reading['kind']>([
  ['chat', 'model'],
  ['text_completion', 'model'],
  ['generate_content', 'model'],
  ['invoke_agent', 'wrapper'],
  ['invoke_workflow', 'wrapper'],
  ['execute_tool', 'tool'],
  ['embeddings', 'embedding'],
]);

/** OpenTelemetry's GenAI attributes, which the AI SDK 7, Pydantic AI and current OpenLLMetry write too. */
export const genAi: Convention = ({ attributes }) => ({
  kind: KINDS.get(attributes['gen_ai.operation.name']),
  ...readMessageAttributes(attributes),
  tool: {
    id: nameOf(attributes['gen_ai.tool.call.id']),
    name: nameOf(attributes['gen_ai.tool.name']),
    arguments: decoded(attributes['gen_ai.tool.call.arguments']),
    result: decoded(attributes['gen_ai.tool.call.result']),
  },
  documents: nonEmpty(listOf(parsed(attributes['gen_ai.retrieval.documents'])).flatMap(documentText)),
  model: nameOf(attributes['gen_ai.response.model']) ?? nameOf(attributes['gen_ai.request.model']),
  inputTokens: countOf(attributes['gen_ai.usage.input_tokens'], attributes['gen_ai.usage.prompt_tokens']),
  outputTokens: countOf(attributes['gen_ai.usage.output_tokens'], attributes['gen_ai.usage.completion_tokens']),
});

export function readMessageAttributes(attributes: JsonObject): Reading {
  return {
    instructions: readInstructions(attributes['gen_ai.system_instructions']),
    input: readMessages(attributes['gen_ai.input.messages'], 'user'),
    output: readMessages(attributes['gen_ai.output.messages'], 'assistant'),
  };
}

function readInstructions(attribute: Json | undefined): Message[] | undefined {
  return attribute ? [message('system', decoded(attribute))] : undefined;
}

/** A document that is recorded by its id and score alone has no text. */
function documentText(document: Json): string[] {
  const { content, text } = objectOf(document);
  const value = isRecord(document) ? (content ?? text) : document;
  return value ? [asText(value)] : [];
}
