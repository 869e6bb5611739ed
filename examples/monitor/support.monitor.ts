// Scores a support bot's traces with no model, so it needs no key. To try it, in two terminals:
//   npx temporal-evals dev examples/monitor/support.monitor.ts
//   node examples/monitor/send-traces.mjs
import { defineMonitor, latency, outputTokens, scorer } from 'temporal-evals';

export default defineMonitor({
  key: 'support-live',
  every: '10s',
  lag: '2s',
  filter: (trace) => trace.service === 'support-bot',
  scorers: [
    scorer('answered', ({ output }) => !/cannot help/i.test(output), { minPassRate: 0.7 }),
    scorer('brief', ({ output }) => output.length < 120, { minPassRate: 0.7 }),
    latency(),
    outputTokens(),
  ],
});
