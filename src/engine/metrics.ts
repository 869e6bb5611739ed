import { asyncLocalStorage } from '@temporalio/activity';
import { addSpending, NO_CHARGES, NOTHING_SPENT, type Spending } from '../runs/spending';
import type { RowStatus, RunSummary } from '../steps/summary';

// The activity's meter goes to whatever the worker's runtime exports, and is a no-op when it exports nothing.
// `cancel` collects a provider's batch outside any activity.
const meter = () => asyncLocalStorage.getStore()?.metricMeter;
const counter = (name: string, description: string) => meter()?.createCounter(name, undefined, description);
const gauge = (name: string, description: string) => meter()?.createGauge(name, 'float', undefined, description);

export function countRetry(cause: string, key = ''): void {
  counter('evals_retries', 'Failed attempts that will be tried again.')?.add(1, { key, cause });
}

const FLUSH_MS = 100;

/** The counters of one activity's rows. A call of the SDK's meter costs a tenth of a row, so it gets sums. */
export class RowMetrics {
  private readonly rows = counter('evals_rows', 'Rows that were worked on, by how they ended.');
  private readonly calls = counter('evals_calls', 'Calls of tasks and judges: priced, unpriced, reused or unanswered.');
  private readonly cost = counter('evals_cost_nanodollars', 'Paid for priced calls.');
  private readonly tokens = counter('evals_tokens', 'Tokens spent by tasks and judges.');
  private readonly outcomes = new Map<RowStatus, number>();
  private spent = NOTHING_SPENT;
  private timer?: NodeJS.Timeout;

  constructor(private readonly key: string) {}

  countRow(outcome: RowStatus): void {
    this.outcomes.set(outcome, (this.outcomes.get(outcome) ?? 0) + 1);
    this.flushSoon();
  }

  countSpending(spending: Spending): void {
    if (spending.charges === NO_CHARGES) return;
    this.spent = addSpending(this.spent, spending);
    this.flushSoon();
  }

  /** An activity calls this as it ends. */
  flush(): void {
    const { key, outcomes, spent } = this;
    clearTimeout(this.timer);
    [this.timer, this.spent] = [undefined, NOTHING_SPENT];
    for (const [outcome, count] of outcomes) this.rows?.add(count, { key, outcome });
    outcomes.clear();
    const { usd, made, reused, unpriced, unanswered } = spent.charges;
    if (made + reused + unanswered === 0) return;
    for (const [kind, count] of Object.entries({ priced: made - unpriced, unpriced, reused, unanswered }))
      if (count > 0) this.calls?.add(count, { key, kind });
    // The SDK's counters take whole numbers, and a call may cost less than a millionth of a dollar.
    if (usd !== null) this.cost?.add(Math.round(usd * 1e9), { key });
    this.tokens?.add(spent.usage.inputTokens, { key, direction: 'input' });
    this.tokens?.add(spent.usage.outputTokens, { key, direction: 'output' });
  }

  private flushSoon(): void {
    this.timer ??= setTimeout(() => this.flush(), FLUSH_MS).unref();
  }
}

export function countRun({ key, status }: RunSummary): void {
  counter('evals_runs', 'Passes that ended, by status.')?.add(1, { key, status });
}

/** Alerts rest on these, so they are only for a completed run that tells how things stand now. */
export function setGauges({ key, scorers, cost }: RunSummary): void {
  if (typeof cost?.usd === 'number') gauge('evals_run_cost_usd', 'Of the last completed run.')?.set(cost.usd, { key });
  for (const { name, mean, passRate } of scorers) {
    // The SDK's gauges refuse negative values, which only a metric can have.
    if (mean !== null && mean >= 0)
      gauge('evals_scorer_mean', 'Of the last completed run.')?.set(mean, { key, scorer: name });
    if (passRate !== null)
      gauge('evals_scorer_pass_rate', 'Of the last completed run.')?.set(passRate, { key, scorer: name });
  }
  gauge('evals_last_completed_seconds', 'When this worker last completed a run.')?.set(Date.now() / 1000, { key });
}
