// Scores the agent's closed workflows. To try it, in two terminals:
//   npx temporal-evals dev examples/support-agent/support.monitor.ts
//   npx jiti examples/support-agent/production.ts
import { defineMonitor, workflowExecutions } from 'temporal-evals';
import { scorers } from './scorers';

export default defineMonitor({
  key: 'support-agent-live',
  every: '10s',
  lag: '5s',
  source: workflowExecutions({ type: 'supportAgent' }),
  scorers,
});
