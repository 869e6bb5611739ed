import { makerPrice } from '../../pricing/price-table';
import type { Json, JsonObject } from '../../text/json';
import type { Reading } from './reading';
import { countOf, nameOf, objectOf } from './values';

/** The first value that is an amount of dollars. */
export function dollarsOf(...values: unknown[]): number | undefined {
  return values
    .map((value) => (typeof value === 'string' && /^\d+(\.\d+)?(e-\d+)?$/.test(value) ? Number(value) : value))
    .find((value): value is number => Number.isFinite(value) && (value as number) >= 0);
}

// Instrumentations and providers each have their own names for the same counts.
const NAMES = {
  inputTokens: ['input_tokens', 'prompt_tokens', 'inputTokens', 'promptTokens'],
  outputTokens: ['output_tokens', 'completion_tokens', 'outputTokens', 'completionTokens'],
  totalTokens: ['total_tokens', 'totalTokens', 'total'],
  cacheReadTokens: [
    'cache_read.input_tokens',
    'cache_read_input_tokens',
    'cache_read_tokens',
    'cached_tokens',
    'cachedInputTokens',
    'input_cache_read',
    'input_cached_tokens',
    'input_tokens.cached',
    'input_tokens_details.cached_tokens',
    'prompt_tokens_details.cached_tokens',
    'inputTokenDetails.cacheReadTokens',
    'details.cache_read_tokens',
    'details.cache_read_input_tokens',
  ],
  cacheWriteTokens: [
    'cache_creation.input_tokens',
    'cache_write.input_tokens',
    'cache_creation_input_tokens',
    'cache_write_input_tokens',
    'cache_write_tokens',
    'cacheWriteTokens',
    'input_cache_creation',
    'input_tokens.cache_write',
    'input_tokens_details.cache_write_tokens',
    'prompt_tokens_details.cache_write_tokens',
    'inputTokenDetails.cacheWriteTokens',
    'details.cache_write_tokens',
    'details.cache_creation_input_tokens',
  ],
  reasoningTokens: [
    'reasoning.output_tokens',
    'reasoning_tokens',
    'reasoningTokens',
    'output_tokens.reasoning',
    'output_tokens_details.reasoning_tokens',
    'completion_tokens_details.reasoning_tokens',
    'outputTokenDetails.reasoningTokens',
  ],
};

function readCounts(valueOf: (name: string) => Json | undefined): Reading {
  return Object.fromEntries(Object.entries(NAMES).map(([field, names]) => [field, countOf(...names.map(valueOf))]));
}

/** The counts in the attributes that start with `prefix`. */
export function usageUnder(attributes: JsonObject, prefix: string): Reading {
  const hasAny = Object.keys(attributes).some((name) => name.startsWith(prefix));
  return hasAny ? readCounts((name) => attributes[prefix + name]) : {};
}

/** The counts in a provider's or a framework's usage object. */
export function usageIn(value: unknown): Reading {
  const usage = objectOf(value);
  return readCounts((name) => name.split('.').reduce<Json | undefined>((inner, key) => objectOf(inner)[key], usage));
}

/** The usage in a provider's own reply, where Anthropic's `input_tokens` always leaves the cached ones out. */
export function usageOfReply({ usage, service_tier }: JsonObject): Reading {
  const fields = objectOf(usage);
  const reading = { ...usageIn(usage), serviceTier: nameOf(service_tier ?? fields.service_tier) };
  const { inputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = reading;
  const isAnthropic = 'input_tokens' in fields && !('input_tokens_details' in fields) && !('total_tokens' in fields);
  if (!isAnthropic || inputTokens === undefined) return reading;
  return { ...reading, inputTokens: inputTokens + cacheReadTokens + cacheWriteTokens };
}

/**
 * The input with its cached tokens, and the output with its reasoning. They should hold those already, but some spans
 * count them apart. That shows when a count is under its own part, or when only the sum makes up the total.
 */
export function wholeCounts(reading: Reading): Pick<Reading, 'inputTokens' | 'outputTokens'> {
  const { inputTokens, outputTokens, totalTokens = 0, reasoningTokens: reasoning = 0 } = reading;
  const cached = (reading.cacheReadTokens ?? 0) + (reading.cacheWriteTokens ?? 0);
  const uncounted = totalTokens - (inputTokens ?? 0) - (outputTokens ?? 0);
  const whole = (count: number | undefined, part: number) =>
    count !== undefined && (count < part || uncounted === part || uncounted === cached + reasoning)
      ? count + part
      : count;
  // Where the two parts are equal, a total that lacks only one of them is Gemini's, which counts reasoning apart.
  const isOnlyReasoning = uncounted === reasoning && (inputTokens ?? 0) >= cached;
  return {
    inputTokens: isOnlyReasoning ? inputTokens : whole(inputTokens, cached),
    outputTokens: whole(outputTokens, reasoning),
  };
}

/** The maker's price for one call of a closed model, if both of its counts are known. */
export function priceOf(call: Reading): number | undefined {
  const { model, cacheReadTokens: cachedInputTokens, cacheWriteTokens, serviceTier } = call;
  const { inputTokens, outputTokens } = call;
  if (model === undefined || inputTokens === undefined || outputTokens === undefined) return undefined;
  return makerPrice(model, { inputTokens, outputTokens, cachedInputTokens }, { cacheWriteTokens, serviceTier });
}
