import { type Model, PARAMETER_NAMES, takesParameter } from '../../models/model';
import { type Service, serviceOf } from '../../models/service';
import type { JsonObject } from '../../text/json';
import type { PinnedJudge } from './judge-flags';

/** The parameters that are passed on, each with the other names that it has in LaunchDarkly. */
const PARAMETERS = Object.entries({
  // OpenAI's reasoning models refuse `max_tokens`.
  max_completion_tokens: ['maxCompletionTokens', 'max_output_tokens', 'maxOutputTokens', 'max_tokens', 'maxTokens'],
  temperature: [],
  top_p: ['topP'],
  top_k: ['topK'],
  presence_penalty: ['presencePenalty'],
  frequency_penalty: ['frequencyPenalty'],
  stop: ['stop_sequences', 'stopSequences'],
  seed: [],
  reasoning_effort: ['reasoningEffort'],
} as Record<string, string[]>);

/** A service's own name for a parameter in the Chat Completions API, or `null` for one that it refuses. */
const DIALECTS: Partial<Record<Service, Record<string, string | null>>> = {
  openai: { top_k: null },
  groq: { top_k: null },
  google: { top_k: null, presence_penalty: null, frequency_penalty: null, seed: null },
  mistral: { top_k: null, reasoning_effort: null, max_completion_tokens: 'max_tokens', seed: 'random_seed' },
};

/**
 * A hosted judge's parameters, as its model takes them. They are free-form in LaunchDarkly, where they may be meant
 * for another client, so only known ones pass, as in LaunchDarkly's own AI SDKs.
 */
export function hostedParameters({ parameters = {}, provider = '' }: PinnedJudge, model: Model): JsonObject {
  const service = serviceOf(model) ?? serviceOf({ provider });
  // The AI SDK translates for each service, but the providers for OpenAI warn of what they leave out.
  const isTranslated = PARAMETER_NAMES in model && service !== 'openai';
  const dialect = (service && !isTranslated && DIALECTS[service]) || {};
  const passed: JsonObject = {};
  for (const [name, aliases] of PARAMETERS) {
    const value = [name, ...aliases].map((key) => parameters[key]).find((each) => each !== undefined && each !== null);
    const { [name]: sentAs = name } = dialect;
    if (value !== undefined && sentAs !== null && takesParameter(model, sentAs)) passed[sentAs] = value;
  }
  return passed;
}
