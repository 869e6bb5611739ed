import type { JsonObject } from '../../common/json';
import { readDocuments } from './documents';
import type { Convention, Reading } from './reading';
import { countOf, decoded, nameOf, objectOf, parsed } from './values';
import { readModelValues, readWrapperValues } from './wrapper-values';

/** Langfuse's observations. The input and output of the whole trace may be set on any of them. */
export const langfuse: Convention = ({ attributes }) => {
  const { 'langfuse.trace.input': input, 'langfuse.trace.output': output } = attributes;
  if ((input ?? output) === undefined) return readObservation(attributes);
  const ofTrace = readWrapperValues(input, output);
  const observation = readObservation(attributes);
  return {
    ...observation,
    ofTrace,
    opaqueInput: observation.opaqueInput ?? ofTrace.opaqueInput,
    opaqueOutput: observation.opaqueOutput ?? ofTrace.opaqueOutput,
    kind: observation.kind ?? 'wrapper',
  };
};

function readObservation(attributes: JsonObject): Reading {
  const {
    'langfuse.observation.type': type,
    'langfuse.observation.input': input,
    'langfuse.observation.output': output,
  } = attributes;
  const model = nameOf(attributes['langfuse.observation.model.name']);
  switch (nameOf(type)?.toLowerCase() ?? (model && 'generation')) {
    case 'generation':
      return {
        kind: 'model',
        ...readModelValues(input, output),
        model,
        ...readUsage(objectOf(parsed(attributes['langfuse.observation.usage_details']))),
      };
    case 'tool':
      return { kind: 'tool', tool: { arguments: decoded(input), result: decoded(output) } };
    case 'retriever':
      return { kind: 'auxiliary', documents: readDocuments(output) };
    case 'embedding':
    case 'evaluator':
    case 'guardrail':
    case 'event':
      return { kind: 'auxiliary' };
    default:
      if ((type ?? input ?? output) === undefined) return {};
      return { kind: 'wrapper', ...readWrapperValues(input, output) };
  }
}

/** A provider's own names hold totals. Langfuse's are parts that add up, such as `input` and `input_cache_read`. */
function readUsage(usage: JsonObject): Reading {
  const sumOf = (side: string): number | undefined => {
    const parts = Object.keys(usage).flatMap((key) => (key.includes(side) ? (countOf(usage[key]) ?? []) : []));
    return parts.length > 0 ? parts.reduce((sum, part) => sum + part) : undefined;
  };
  return {
    inputTokens: countOf(usage.prompt_tokens, usage.promptTokens, usage.inputTokens, sumOf('input')),
    outputTokens: countOf(usage.completion_tokens, usage.completionTokens, usage.outputTokens, sumOf('output')),
  };
}
