import { Context } from '@temporalio/activity';
import { type evaluateSpan as contract, RELEASE_SIGNAL, SPAN_MS } from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import { RowRunner } from '../engine/row/row-runner';
import { enterRun, type StepScope } from '../engine/run-scope';

type Output = OutputOf<typeof contract>;

export async function evaluateSpan(
  { from, to, tokenAllowance = Infinity }: InputOf<typeof contract>,
  step: StepScope,
): Promise<Output> {
  const startedAt = Date.now();
  // Spans that all ended at once would queue for the workflow while their slots stood idle.
  const budgetMs = SPAN_MS * (1 + Math.random() / 2);
  const runner = new RowRunner(await enterRun(step), to);
  const counts = { passed: 0, failed: 0, error: 0, skipped: 0 };
  const span: Output = { next: from, counts, tokens: 0, elapsedMs: 0, recovered: false };

  const { client } = Context.current();
  let released = false;
  const release = setTimeout(
    () => {
      if (span.next + 1 >= to) return;
      released = true;
      const workflow = client.workflow.getHandle(step.workflowId, step.execution);
      // If the signal is lost, the rows are only freed later, when this step returns.
      workflow.signal(RELEASE_SIGNAL, { from, next: span.next + 1 }).catch(() => undefined);
    },
    budgetMs + SPAN_MS / 2,
  );

  const mayGoOn = (): boolean =>
    span.next < to &&
    span.elapsedMs < budgetMs &&
    !released &&
    !step.signal.aborted &&
    span.tokens < tokenAllowance &&
    span.sharedCause === undefined;

  try {
    do {
      const { status, tokens, worked, sharedCause, retryInMs } = await runner.evaluate(span.next);
      span.next++;
      // The row's own evaluateRow will report it, tokens included.
      if (retryInMs !== undefined) return { ...span, retryInMs, elapsedMs: Date.now() - startedAt };
      if (status !== 'pending') counts[status]++;
      span.tokens += tokens;
      span.sharedCause = worked ? sharedCause : undefined;
      span.recovered ||= worked && sharedCause === undefined;
      span.elapsedMs = Date.now() - startedAt;
    } while (mayGoOn());
    return span;
  } finally {
    clearTimeout(release);
  }
}
