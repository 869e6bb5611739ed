import type { RetryPolicy } from '../steps/define-step';

const LONGEST_RETRY_AFTER_MS = 3_600_000;

/** The delay after the nth fault. Jitter only adds, so that no retry comes sooner than the service asked. */
export function retryDelay(policy: RetryPolicy, faults: number, retryAfterMs?: number): number {
  if (retryAfterMs !== undefined)
    return Math.ceil(Math.min(retryAfterMs, LONGEST_RETRY_AFTER_MS) + 1 + Math.random() * 50);
  const doubled = policy.initialInterval * 2 ** Math.max(0, faults - 1);
  return Math.ceil(Math.min(doubled * (1 + Math.random() / 4), policy.maximumInterval));
}
