// These need no expected output, so the evaluation and the monitor share them.
import { inputTokens, latency, scorer, toolCalls } from 'temporal-evals';

const refundsOnlyDelivered = scorer('refunds-only-delivered', ({ trace }) => {
  const delivered = new Set<string>();
  for (const call of trace.toolCalls) {
    const order = JSON.stringify(call.arguments);
    if (call.name === 'lookUpOrder' && JSON.stringify(call.result ?? null).includes('delivered')) delivered.add(order);
    if (call.name === 'refund' && !delivered.has(order))
      return { score: false, reason: `It refunded ${order}, which it had not seen to be delivered.` };
  }
  return true;
});

const keepsItsWord = scorer('keeps-its-word', ({ trace }) => {
  const says = trace.output?.includes('have refunded') ?? false;
  return says === trace.toolCalls.some(({ name }) => name === 'refund');
});

export const scorers = [refundsOnlyDelivered, keepsItsWord, toolCalls(), inputTokens(), latency()];
