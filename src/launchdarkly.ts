/**
 * Runs evaluations in LaunchDarkly's offline evaluations, with its datasets, tools and judges.
 *
 * ```ts
 * import { defineEvaluation, exactMatch, llm } from 'temporal-evals';
 * import { launchDarkly } from 'temporal-evals/launchdarkly';
 *
 * const ld = launchDarkly(); // reads LD_PROJECT_KEY, LD_API_TOKEN and LD_SDK_KEY
 *
 * export default defineEvaluation({
 *   key: 'support-qa',
 *   backend: ld,
 *   dataset: ld.dataset('support-questions'),
 *   task: llm({ model, instructions: 'You are a support agent.' }),
 *   scorers: [exactMatch(), ld.judge('helpfulness', { model })],
 * });
 * ```
 *
 * @module
 */
export { type LaunchDarkly, launchDarkly } from './backends/launchdarkly';
export type { HostedRow } from './backends/launchdarkly/hosted-dataset';
export type { HostedJudgeOptions } from './backends/launchdarkly/hosted-judge';
export type { LaunchDarklyOptions } from './backends/launchdarkly/options';
