/**
 * Models of the Vercel AI SDK, for `llm` and the judges.
 *
 * ```ts
 * import { anthropic } from '@ai-sdk/anthropic';
 * import { llm } from 'temporal-evals';
 * import { fromAiSdk } from 'temporal-evals/ai-sdk';
 *
 * const task = llm({ model: fromAiSdk(anthropic('claude-sonnet-4-5')), instructions: 'Answer briefly.' });
 * ```
 *
 * @module
 */
export { fromAiSdk } from './models/from-ai-sdk';
