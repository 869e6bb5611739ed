// Scores a support bot's traces with no model, so it needs no key. To try it, in two terminals:
//   npx temporal-evals dev examples/monitor/support.monitor.ts
//   node examples/monitor/send-traces.mjs
// docs/alerts.md shows how to make it raise an alert.
import { defineMonitor, latency, outputTokens, scorer } from 'temporal-evals';
import { slack, webhook } from 'temporal-evals/publish';

const { SLACK_URL, WEBHOOK_URL } = process.env;

export default defineMonitor({
  key: 'support-live',
  every: '10s',
  lag: '2s',
  filter: (trace) => trace.service === 'support-bot',
  scorers: [
    scorer(
      'answered',
      ({ output }) => {
        const refuses = /cannot help/i.test(output);
        return { score: !refuses, reason: refuses ? 'The bot says that it cannot help.' : 'The bot gives an answer.' };
      },
      { minPassRate: 0.7 },
    ),
    scorer(
      'brief',
      ({ output }) => ({ score: output.length <= 120, reason: `${output.length} characters, of at most 120.` }),
      { minPassRate: 0.7 },
    ),
    latency(),
    outputTokens(),
  ],
  publish: [...(SLACK_URL ? [slack(SLACK_URL)] : []), ...(WEBHOOK_URL ? [webhook(WEBHOOK_URL)] : [])],
  alert: { minTraces: 20, silentAfter: '1m' },
});
