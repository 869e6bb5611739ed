/**
 * Sends a monitor's alerts and scores to the places where people look.
 *
 * ```ts
 * import { defineMonitor, judge } from 'temporal-evals';
 * import { otlp, slack, webhook } from 'temporal-evals/publish';
 *
 * export default defineMonitor({
 *   key: 'support-live',
 *   every: '15m',
 *   scorers: [judge('polite', { model, rubric: 'The answer is polite.', minPassRate: 0.85 })],
 *   publish: [
 *     slack(process.env.SLACK_URL),
 *     webhook('https://example.com/hooks/evals', { secret: process.env.WEBHOOK_SECRET }),
 *     otlp({ endpoint: 'http://localhost:4318' }),
 *   ],
 *   alert: { silentAfter: '2h' },
 * });
 * ```
 *
 * @module
 */
export type { Destination } from './destination';
export { otlp, type OtlpOptions } from './otlp';
export { slack } from './slack';
export { webhook, type WebhookOptions } from './webhook';
