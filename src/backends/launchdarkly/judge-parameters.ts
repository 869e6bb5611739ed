import type { JsonObject } from '../../common/json';
import { type Model, takesParameter } from '../../models/model';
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

/**
 * A hosted judge's parameters, as its model takes them. They are free-form in LaunchDarkly, where they may be meant
 * for another client, so only known ones pass, as in LaunchDarkly's own AI SDKs.
 */
export function hostedParameters({ parameters = {}, provider = '' }: PinnedJudge, model: Model): JsonObject {
  const passed: JsonObject = {};
  for (const [name, aliases] of PARAMETERS) {
    const value = [name, ...aliases].map((key) => parameters[key]).find((each) => each !== undefined && each !== null);
    const isRefused = !takesParameter(model, name) || (name === 'top_k' && /openai|azure/i.test(provider));
    if (value !== undefined && !isRefused) passed[name] = value;
  }
  return passed;
}
