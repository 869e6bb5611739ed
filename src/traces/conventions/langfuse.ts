import type { JsonObject } from '../../text/json';
import { readDocuments } from './documents';
import type { Convention, Reading } from './reading';
import { dollarsOf, usageIn } from './usage';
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
        cost: dollarsOf(objectOf(parsed(attributes['langfuse.observation.cost_details'])).total),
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

/**
 * A provider's own names hold totals. Langfuse's are parts that should add up, such as `input` and `input_cache_read`.
 * Some integrations leave the other parts within `input` and `output`, which only the total shows.
 */
function readUsage(usage: JsonObject): Reading {
  const named = usageIn(usage);
  const inputs = countsOf(usage, 'input', countOf(usage.prompt_tokens, usage.promptTokens, usage.inputTokens));
  const outputs = countsOf(
    usage,
    'output',
    countOf(usage.completion_tokens, usage.completionTokens, usage.outputTokens),
  );
  const pairs = inputs.flatMap((inputTokens) => outputs.map((outputTokens) => ({ inputTokens, outputTokens })));
  const { totalTokens = Infinity } = named;
  const sumOf = ({ inputTokens = 0, outputTokens = 0 }: Reading) => inputTokens + outputTokens;
  const fitting = pairs.sort((a, b) => sumOf(b) - sumOf(a)).find((pair) => sumOf(pair) <= totalTokens);
  return { ...named, ...(fitting ?? pairs[0]) };
}

/** What one side may count: the sum of its parts or, if that could hold the others, its main part alone. */
function countsOf(usage: JsonObject, side: string, total: number | undefined): (number | undefined)[] {
  const parts = Object.keys(usage).flatMap((key) => (key.includes(side) ? (countOf(usage[key]) ?? []) : []));
  if (total !== undefined || parts.length === 0) return [total];
  const sum = parts.reduce((all, part) => all + part);
  const main = countOf(usage[side], usage[`${side}_tokens`]) ?? 0;
  return main >= sum - main ? [sum, main] : [sum];
}
