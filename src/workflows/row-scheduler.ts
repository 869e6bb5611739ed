import {
  CancellationScope,
  condition,
  defineSignal,
  isCancellation,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import { evaluateSpan, type Range, RELEASE_SIGNAL, rowRelease, SPAN_MS } from '../steps/contracts';
import { meaningOf } from '../steps/failures';
import { callStep, failureOf } from './call-step';
import type { Deliveries } from './deliveries';
import { noteWork } from './halt';
import { countRows, type PassState, withRange } from './pass-state';
import { rowAttempts, steps } from './steps';

/** Up to this many rows, each has its own activity. */
const SMALL_RUN = 200;
/** A shorter span would spend more time on its activity than on its rows. */
const SHORTEST_SPAN_MS = 250;
const PAGE_AT_EVENTS = 4000;
const MAX_EVENTS = 9800;
/** The most that one job adds to history: a timer or a signal, an activity, and a workflow task after each. */
const EVENTS_PER_JOB = 11;

interface Job {
  startedAt: number;
  /** For a span: the rows that it still holds. */
  span?: Range;
  reservedTokens: number;
}

/** Keeps `concurrency` rows in progress until none is left, the pass halts, or the history is long enough. */
export class RowScheduler {
  private readonly jobs = new Set<Job>();
  private readonly scope = new CancellationScope();
  private fatal?: { error: unknown };
  private paging = false;
  private started = 0;
  /** How long jobs take of late. */
  private jobMs = SPAN_MS;

  constructor(
    private readonly pass: PassState,
    private readonly execution: string,
    private readonly deliveries: Deliveries,
    private readonly onProgress: () => void,
  ) {}

  /** Gives true when rows are left for another segment. No activity is open when it returns or throws. */
  async run(): Promise<boolean> {
    setHandler(defineSignal<[unknown]>(RELEASE_SIGNAL), (release) => this.release(release));
    await this.scope.run(async () => {
      for (;;) {
        while (this.canStart()) this.start();
        const open = this.jobs.size;
        if (open === 0) break;
        const rowsLeft = countRows(this.pass.todo);
        await CancellationScope.nonCancellable(() =>
          condition(() => this.jobs.size < open || countRows(this.pass.todo) > rowsLeft),
        );
      }
      await this.deliveries.settle();
    });
    if (this.fatal !== undefined) throw this.fatal.error;
    return this.hasWork();
  }

  private hasWork(): boolean {
    const { halted, todo, singles } = this.pass;
    return halted === undefined && todo.length + singles.length > 0;
  }

  private canStart(): boolean {
    if (this.fatal !== undefined || !this.hasWork() || this.jobs.size >= this.pass.settings.concurrency) return false;
    if (this.tokensLeft() <= 0) return false;

    const { historyLength, continueAsNewSuggested } = workflowInfo();
    // A segment ends only when all its activities have, so it does not choose to end while a slow row is open.
    const isSlow = ({ startedAt }: Job): boolean => Date.now() - startedAt > 3 * Math.max(this.jobMs, SPAN_MS);
    const isLong = this.started > 0 && (continueAsNewSuggested || historyLength > PAGE_AT_EVENTS);
    this.paging ||= isLong && ![...this.jobs].some(isSlow);
    return !this.paging && historyLength + (this.jobs.size + 1) * EVENTS_PER_JOB < MAX_EVENTS;
  }

  private tokensLeft(): number {
    const { tokenBudget } = this.pass.settings;
    if (tokenBudget === undefined) return Infinity;
    return [...this.jobs].reduce((left, { reservedTokens }) => left - reservedTokens, tokenBudget - this.pass.tokens);
  }

  private start(): void {
    const job: Job = { startedAt: Date.now(), reservedTokens: 0 };
    this.jobs.add(job);
    this.started++;
    void this.work(job)
      .catch((error: unknown) => {
        this.fatal ??= { error };
        this.scope.cancel();
      })
      .finally(() => {
        this.jobs.delete(job);
        this.jobMs += (Date.now() - job.startedAt - this.jobMs) / 10;
        this.onProgress();
      });
  }

  private async work(job: Job): Promise<void> {
    const { total, settings, singles } = this.pass;
    const single = singles.shift();
    if (single !== undefined) {
      if (single.at > Date.now())
        await sleep(single.at - Date.now(), { summary: `Before row ${single.index} is retried` });
      return this.runRow(single.index);
    }
    if (total <= SMALL_RUN || settings.batchSize === 1) return this.runRow(this.take(1).from);
    return this.runSpan(job, this.take(this.spanRows()));
  }

  private take(rows: number): Range {
    const { from, to } = this.pass.todo.shift() ?? { from: 0, to: 0 };
    const end = Math.min(from + rows, to);
    if (end < to) this.pass.todo.unshift({ from: end, to });
    return { from, to: end };
  }

  /** A fair share of the unfinished rows, so that all slots end together. A span gives back what it has no time for. */
  private spanRows(): number {
    const { rowMs = Infinity, todo, settings } = this.pass;
    const rowsIn = (millis: number): number => millis / Math.max(rowMs, 1);
    let unfinished = countRows(todo);
    for (const { span, startedAt } of this.jobs) {
      if (span !== undefined) unfinished += Math.max(0, span.to - span.from - rowsIn(Date.now() - startedAt));
    }
    const share = Math.max(unfinished / settings.concurrency, rowsIn(SHORTEST_SPAN_MS));
    // Slow rows would outlast their span, which would then need a signal to give the others back.
    const areSlow = rowMs > SPAN_MS / 2 && rowMs !== Infinity;
    return Math.ceil(Math.min(share, settings.batchSize, areSlow ? rowsIn(SPAN_MS) : Infinity));
  }

  private async runRow(index: number): Promise<void> {
    const { pass, execution } = this;
    const retry = { maximumAttempts: rowAttempts(pass.settings.maximumAttempts) };
    try {
      const { status, tokens, worked, sharedCause } = await steps.evaluateRow({ execution, index }, { retry });
      if (status !== 'pending') pass.counts[status]++;
      noteWork(pass, {
        tokens,
        recovered: worked && sharedCause === undefined,
        sharedCause: worked ? sharedCause : undefined,
      });
    } catch (error) {
      if (!isDeath(error)) throw error;
      const cause = failureOf(error).type;
      pass.died.push({ index, cause });
      pass.counts.error++;
      noteWork(pass, { tokens: 0, recovered: false, sharedCause: cause });
    }
    this.deliveries.add({ from: index, to: index + 1 });
  }

  private async runSpan(job: Job, span: Range): Promise<void> {
    const { pass, execution } = this;
    const { from } = span;
    job.span = span;
    const tokenAllowance = pass.settings.tokenBudget && Math.ceil(this.tokensLeft() / pass.settings.concurrency);
    job.reservedTokens = tokenAllowance ?? 0;

    let result;
    try {
      const options = { summary: `Rows ${from} to ${span.to - 1}`, retry: { maximumAttempts: 1 } };
      result = await callStep(evaluateSpan, { execution, ...span, tokenAllowance }, options);
    } catch (error) {
      if (!isDeath(error)) throw error;
      this.requeue(span);
      return;
    } finally {
      job.span = undefined;
    }

    const { next, counts, elapsedMs, retryInMs } = result;
    for (const status of ['passed', 'failed', 'error', 'skipped'] as const) pass.counts[status] += counts[status];
    noteWork(pass, result);
    const rowMs = elapsedMs / (next - from);
    pass.rowMs = pass.rowMs === undefined ? rowMs : pass.rowMs + (Math.min(rowMs, SPAN_MS) - pass.rowMs) / 4;
    pass.todo = withRange(pass.todo, { from: next, to: span.to });
    if (retryInMs !== undefined) pass.singles.push({ index: next - 1, at: Date.now() + retryInMs });
    this.deliveries.add({ from, to: retryInMs === undefined ? next : next - 1 });
  }

  /** A dead span's first row gets its own activity, with its bounded attempts. So even spans that always die end. */
  private requeue({ from, to }: Range): void {
    this.pass.singles.push({ index: from, at: 0 });
    this.pass.todo = withRange(this.pass.todo, { from: from + 1, to });
  }

  private release(payload: unknown): void {
    const { data } = rowRelease.safeParse(payload);
    const span = [...this.jobs].find((job) => job.span?.from === data?.from)?.span;
    if (data === undefined || span === undefined || data.next <= span.from || data.next >= span.to) return;
    this.pass.todo = withRange(this.pass.todo, { from: data.next, to: span.to });
    span.to = data.next;
  }
}

const isDeath = (error: unknown): boolean => !isCancellation(error) && meaningOf(failureOf(error).type).death === true;
