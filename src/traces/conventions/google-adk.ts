import { isRecord } from '../../text/json';
import { message, readMessages } from './messages';
import type { Convention, Message } from './reading';
import { countOf, decoded, nameOf, objectOf, parsed } from './values';

/** Google's Agent Development Kit. It writes `{}` for content that is hidden or does not apply. */
export const googleAdk: Convention = ({ name, attributes }) => {
  const { 'gcp.vertex.agent.tool_call_args': args, 'gcp.vertex.agent.tool_response': result } = attributes;
  if (args !== undefined || result !== undefined) {
    // Parallel calls have a span each, and one more that sums them up.
    if (args === 'N/A') return { kind: 'wrapper' };
    const tool = nameOf(attributes['gen_ai.tool.name']) ?? name.replace(/^execute_tool /, '');
    return { kind: 'tool', tool: { name: tool, arguments: decoded(args), result: decoded(result) } };
  }
  if (attributes['gcp.vertex.agent.llm_request'] === undefined) return {};

  const request = objectOf(parsed(attributes['gcp.vertex.agent.llm_request']));
  const response = objectOf(parsed(attributes['gcp.vertex.agent.llm_response']));
  const instructions = objectOf(request.config).system_instruction;
  const usage = objectOf(response.usage_metadata);
  return {
    kind: 'model',
    instructions: instructions
      ? [message('system', isRecord(instructions) ? (instructions.parts ?? instructions) : instructions)]
      : undefined,
    input: readMessages(request.contents, 'user')?.map(markContext),
    output: readMessages(response.content, 'assistant'),
    model: nameOf(response.model_version) ?? nameOf(request.model),
    inputTokens: countOf(usage.prompt_token_count),
    outputTokens: countOf(usage.candidates_token_count),
    cacheReadTokens: countOf(usage.cached_content_token_count),
    reasoningTokens: countOf(usage.thoughts_token_count),
    totalTokens: countOf(usage.total_token_count),
  };
};

/** What other agents said is passed on in the user's name, behind this opening part. */
function markContext(read: Message): Message {
  return read.role === 'user' && read.text?.startsWith('For context:\n[') ? { ...read, role: 'assistant' } : read;
}
