// Sorts support tickets into queues. The confusion matrix shows which queues get mixed up.
import { classification, defineEvaluation, fromFile } from 'temporal-evals';

/** Keywords need no key. For a model, use llm({ model, instructions: 'Answer billing, bug or account.' }). */
function route({ input }: { input: string }): string {
  if (/charge|invoice|refund/i.test(input)) return 'billing';
  return /password|email|sign in/i.test(input) ? 'account' : 'bug';
}

export default defineEvaluation({
  key: 'tickets',
  dataset: fromFile('tickets.csv', { input: 'ticket', expectedOutput: 'queue' }),
  task: route,
  scorers: [classification({ minPassRate: 0.7 })],
});
