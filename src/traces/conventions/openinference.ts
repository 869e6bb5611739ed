import type { JsonObject } from '../../text/json';
import { readDocument, readDocuments } from './documents';
import { readMessage } from './messages';
import type { Convention, Message, Reading } from './reading';
import { dollarsOf } from './usage';
import { countOf, decoded, indexed, nameOf, nonEmpty } from './values';
import { readWrapperValues } from './wrapper-values';

/** Arize's OpenInference. */
export const openInference: Convention = ({ name, attributes }) => {
  const { 'input.value': input, 'output.value': output } = attributes;
  const call: Reading = {
    model: nameOf(attributes['llm.model_name']),
    inputTokens: countOf(attributes['llm.token_count.prompt']),
    outputTokens: countOf(attributes['llm.token_count.completion']),
    cacheReadTokens: countOf(attributes['llm.token_count.prompt_details.cache_read']),
    cacheWriteTokens: countOf(attributes['llm.token_count.prompt_details.cache_write']),
    reasoningTokens: countOf(attributes['llm.token_count.completion_details.reasoning']),
    totalTokens: countOf(attributes['llm.token_count.total']),
    cost: dollarsOf(attributes['llm.cost.total']),
  };
  switch (nameOf(attributes['openinference.span.kind'])?.toUpperCase()) {
    case 'LLM': {
      const values = readWrapperValues(input, output);
      return {
        ...call,
        kind: 'model',
        input: messagesUnder(attributes, 'llm.input_messages', 'user') ?? values.input,
        output: messagesUnder(attributes, 'llm.output_messages', 'assistant') ?? values.output,
      };
    }
    case 'AGENT':
    case 'CHAIN':
      return { ...call, kind: 'wrapper', ...readWrapperValues(input, output) };
    case 'TOOL': {
      const id = nameOf(attributes['tool_call.id'] ?? attributes['tool.id']);
      const tool = { id, name: nameOf(attributes['tool.name']) ?? name };
      return { kind: 'tool', tool: { ...tool, arguments: decoded(input), result: decoded(output) } };
    }
    case 'RETRIEVER': {
      const documents = indexed(attributes, 'retrieval.documents').map((fields) =>
        readDocument({
          id: fields['document.id'] ?? null,
          content: fields['document.content'] ?? null,
          metadata: fields['document.metadata'] ?? null,
        }),
      );
      // Numbered attributes cannot say that there were none, but the output can.
      return { kind: 'auxiliary', documents: nonEmpty(documents) ?? readDocuments(output) };
    }
    case 'EMBEDDING':
    case 'RERANKER':
    case 'GUARDRAIL':
    case 'EVALUATOR':
      return { kind: 'auxiliary' };
    default:
      return call;
  }
};

function messagesUnder(attributes: JsonObject, prefix: string, role: string): Message[] | undefined {
  const messages = indexed(attributes, prefix).map((fields) => {
    const parts = indexed(fields, 'message.contents').map((part) => ({
      type: part['message_content.type'] ?? 'text',
      text: part['message_content.text'] ?? null,
    }));
    const calls = indexed(fields, 'message.tool_calls').map((call) => ({
      id: call['tool_call.id'] ?? null,
      name: call['tool_call.function.name'] ?? null,
      arguments: call['tool_call.function.arguments'] ?? null,
    }));
    return readMessage(
      {
        role: fields['message.role'] ?? null,
        content: fields['message.content'] || parts,
        tool_calls: calls,
        tool_call_id: fields['message.tool_call_id'] ?? null,
      },
      role,
    );
  });
  return nonEmpty(messages);
}
