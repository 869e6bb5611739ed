import { setTimeout as sleep } from 'node:timers/promises';
import { type evaluateSpan, SPAN_MS } from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import { RowRunner } from './row/row-runner';
import type { RunScope } from './run-scope';

type Span = OutputOf<typeof evaluateSpan>;

/** A span from before a reset goes on for up to this long. One that followed it closely would pay for the same rows. */
const RIVAL_MS = SPAN_MS * 1.5;

/**
 * Evaluates consecutive rows until its time is up, or one of them needs the workflow's attention.
 *
 * @param giveAway Is told the first row that will not be started, when a slow row holds up the rest.
 */
export async function runSpan(
  scope: RunScope,
  { from, to, tokenAllowance = Infinity, afterDeath }: InputOf<typeof evaluateSpan>,
  giveAway: (next: number) => void,
): Promise<Span> {
  const startedAt = Date.now();
  // Spans that all ended at once would queue for the workflow while their places stood idle.
  const budgetMs = SPAN_MS * (1 + Math.random() / 2);
  const runner = new RowRunner(scope, { from, to }, afterDeath);
  const counts = { passed: 0, failed: 0, error: 0, skipped: 0 };
  const span: Span = { next: from, counts, tokens: 0, elapsedMs: 0, recovered: false };

  let gaveAway = false;
  function onOverdue(): void {
    gaveAway = true;
    if (span.next + 1 < to) giveAway(span.next + 1);
  }
  const overdue = setTimeout(onOverdue, budgetMs + SPAN_MS / 2);

  const mayGoOn = (): boolean =>
    span.next < to &&
    span.elapsedMs < budgetMs &&
    !gaveAway &&
    !runner.hasMetRival &&
    !scope.signal.aborted &&
    span.tokens < tokenAllowance &&
    span.sharedCause === undefined &&
    span.halt === undefined;

  try {
    do {
      const { status, tokens, usd, unpriced, halt, worked, sharedCause, retryInMs, wait } = await runner.evaluate(
        span.next,
      );
      span.next++;
      span.elapsedMs = Date.now() - startedAt;
      // The row's own evaluateRow will report it, tokens included. It reports a wait at once, from the store.
      if (retryInMs !== undefined || wait !== undefined) return { ...span, retryInMs: retryInMs ?? 0 };
      if (status !== 'pending') counts[status]++;
      span.tokens += tokens;
      if (usd !== undefined) span.usd = (span.usd ?? 0) + usd;
      span.unpriced ??= unpriced;
      span.halt = halt;
      span.sharedCause = worked ? sharedCause : undefined;
      span.recovered ||= worked && sharedCause === undefined;
    } while (mayGoOn());
  } finally {
    clearTimeout(overdue);
  }
  if (runner.hasMetRival) await sleep(RIVAL_MS, undefined, { signal: scope.signal }).catch(() => undefined);
  return span;
}
