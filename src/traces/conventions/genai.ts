import type { Json, JsonObject } from '../../text/json';
import { readDocuments } from './documents';
import { message, readMessages } from './messages';
import type { Convention, Message, Reading } from './reading';
import { dollarsOf, usageUnder } from './usage';
import { decoded, nameOf } from './values';

const KINDS = new Map<unknown, Reading['kind']>([
  ['chat', 'model'],
  ['text_completion', 'model'],
  ['generate_content', 'model'],
  ['invoke_agent', 'wrapper'],
  ['invoke_workflow', 'wrapper'],
  ['execute_tool', 'tool'],
]);
// Instrumentations name these as they like, since the conventions list few of them.
const AUXILIARY_OPERATION =
  /embed|rank|retriev|vector|memory|moderat|guardrail|create_agent|image|audio|speech|transcri/i;

function kindOf(operation = ''): Reading['kind'] {
  return KINDS.get(operation) ?? (AUXILIARY_OPERATION.test(operation) ? 'auxiliary' : undefined);
}

/** OpenTelemetry's GenAI attributes, which the AI SDK 7, Pydantic AI and current OpenLLMetry write too. */
export const genAi: Convention = ({ attributes }) => ({
  kind: kindOf(nameOf(attributes['gen_ai.operation.name'])),
  ...readMessageAttributes(attributes),
  tool: {
    id: nameOf(attributes['gen_ai.tool.call.id']),
    name: nameOf(attributes['gen_ai.tool.name']),
    arguments: decoded(attributes['gen_ai.tool.call.arguments']),
    result: decoded(attributes['gen_ai.tool.call.result']),
  },
  documents: readDocuments(attributes['gen_ai.retrieval.documents']),
  model: nameOf(attributes['gen_ai.response.model']) ?? nameOf(attributes['gen_ai.request.model']),
  ...usageUnder(attributes, 'gen_ai.usage.'),
  serviceTier: nameOf(attributes['openai.response.service_tier'] ?? attributes['gen_ai.openai.response.service_tier']),
  cost: dollarsOf(attributes['gen_ai.usage.cost'], attributes['operation.cost']),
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
