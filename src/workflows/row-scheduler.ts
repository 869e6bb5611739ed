import {
  CancellationScope,
  condition,
  defineSignal,
  isCancellation,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import { evaluateSpan, RELEASE_SIGNAL, rowRelease, type RowWait, SPAN_MS } from '../steps/contracts';
import { meaningOf } from '../steps/failures';
import { callStep, detailsOf, failureOf } from './call-step';
import type { Deliveries } from './deliveries';
import { noteWork } from './halt';
import { countRows, type PassState, withRange } from './pass-state';
import { type Job, type RowJob, RowQueue, type SpanJob } from './row-queue';
import { rowAttempts, steps } from './steps';
import { noteFinish, noteWait } from './waits';

/** Runs the jobs that the queue chooses, until no row is left, the pass halts, or the history is long enough. */
export class RowScheduler {
  private readonly queue;
  private readonly scope = new CancellationScope();
  private fatal?: { error: unknown };
  /** When the timer fires that wakes the scheduler for a waiting row. */
  private alarmAt = Infinity;
  /** Histories from before this setting know neither waiting rows nor `afterDeath`. */
  private readonly isCurrentPass;

  constructor(
    private readonly pass: PassState,
    private readonly execution: string,
    private readonly deliveries: Deliveries,
    private readonly onProgress: () => void,
  ) {
    this.queue = new RowQueue(pass);
    this.isCurrentPass = pass.settings.maxOutageMs !== undefined;
  }

  /** Gives true when rows are left for another segment. No activity is open when it returns or throws. */
  async run(): Promise<boolean> {
    const { queue, pass } = this;
    setHandler(defineSignal<[unknown]>(RELEASE_SIGNAL), (payload) => {
      const { data } = rowRelease.safeParse(payload);
      if (data !== undefined) queue.release(data.from, data.next);
    });
    await this.scope.run(async () => {
      for (;;) {
        const nextStartAt = this.startJobs();
        if (nextStartAt !== undefined) this.setAlarm(nextStartAt);
        else if (queue.jobs.size === 0) break;

        const [open, rowsLeft, alarmAt] = [queue.jobs.size, countRows(pass.todo), this.alarmAt];
        await CancellationScope.nonCancellable(() =>
          condition(() => queue.jobs.size < open || countRows(pass.todo) > rowsLeft || this.alarmAt !== alarmAt),
        );
      }
      await this.deliveries.settle();
    });
    if (this.fatal !== undefined) throw this.fatal.error;
    return queue.hasWork();
  }

  /** Starts all that may start now, and gives the time of the next, if only time holds it back. */
  private startJobs(): number | undefined {
    while (this.fatal === undefined) {
      const startAt = this.queue.nextStartAt(Date.now(), workflowInfo());
      if (startAt === undefined || startAt > Date.now()) return startAt;
      this.start(this.queue.start(Date.now()));
    }
    return undefined;
  }

  private setAlarm(at: number): void {
    if (at >= this.alarmAt) return;
    this.alarmAt = at;
    const summary = this.pass.pause === undefined ? 'Until a waiting row is due' : 'Paused until the next probe';
    void sleep(at - Date.now(), { summary })
      .catch((error: unknown) => this.fail(error))
      .finally(() => {
        if (this.alarmAt === at) this.alarmAt = Infinity;
      });
  }

  private start(job: Job): void {
    void this.work(job)
      .catch((error: unknown) => this.fail(error))
      .finally(() => {
        this.queue.end(job, Date.now());
        this.onProgress();
      });
  }

  private fail(error: unknown): void {
    this.fatal ??= { error };
    this.scope.cancel();
  }

  private async work(job: Job): Promise<void> {
    if ('span' in job) return this.runSpan(job);
    const { index, notBefore = 0 } = job;
    if (notBefore > Date.now()) await sleep(notBefore - Date.now(), { summary: `Before row ${index} is retried` });
    return this.runRow(job);
  }

  private async runRow({ index, startedAt, countedTokens = 0 }: RowJob): Promise<void> {
    const { pass, execution } = this;
    const afterDeath = this.afterDeath(index);
    const retry = {
      maximumAttempts: rowAttempts(pass.settings.maximumAttempts),
      ...(this.isCurrentPass && { nonRetryableErrorTypes: ['RowWaiting'] }),
    };
    try {
      const { status, tokens, worked, sharedCause, ...spending } = await steps.evaluateRow(
        { execution, index, afterDeath },
        { retry },
      );
      if (status !== 'pending') pass.counts[status]++;
      noteFinish(pass, startedAt, worked, Date.now());
      noteWork(pass, {
        ...spending,
        tokens: tokens - countedTokens,
        recovered: worked && sharedCause === undefined,
        sharedCause: worked ? sharedCause : undefined,
      });
    } catch (error) {
      const wait = this.isCurrentPass ? (detailsOf(error, 'RowWaiting') as RowWait | undefined) : undefined;
      if (wait !== undefined) {
        noteWork(pass, { tokens: wait.tokens - countedTokens, recovered: false });
        noteWait(pass, index, wait, Date.now());
        return;
      }
      if (this.wasRefused(afterDeath, error)) {
        this.queue.requeue({ from: index, to: index + 1 });
        return;
      }
      if (!isDeath(error)) throw error;
      const cause = failureOf(error).type;
      pass.died.push({ index, cause });
      pass.counts.error++;
      noteWork(pass, { tokens: 0, recovered: false, sharedCause: cause });
    }
    this.deliveries.add({ from: index, to: index + 1 });
  }

  private async runSpan(job: SpanJob): Promise<void> {
    const { pass, execution } = this;
    const { span, tokenAllowance, startedAt } = job;
    const { from } = span;
    const afterDeath = this.afterDeath(from);
    let result;
    try {
      const options = { summary: `Rows ${from} to ${span.to - 1}`, retry: { maximumAttempts: 1 } };
      result = await callStep(evaluateSpan, { execution, ...span, tokenAllowance, afterDeath }, options);
    } catch (error) {
      if (!isDeath(error) && !this.wasRefused(afterDeath, error)) throw error;
      if (this.isCurrentPass && failureOf(error).type === 'WorkerLost')
        pass.suspectsBelow = Math.max(pass.suspectsBelow ?? 0, span.to);
      this.queue.requeue(span);
      return;
    } finally {
      // It holds no rows any more, so a late signal finds nothing to release.
      job.span = { from, to: from };
    }

    const { next, counts, elapsedMs, retryInMs, recovered, sharedCause } = result;
    for (const status of ['passed', 'failed', 'error', 'skipped'] as const) pass.counts[status] += counts[status];
    if (retryInMs === undefined) noteFinish(pass, startedAt, recovered || sharedCause !== undefined, Date.now());
    noteWork(pass, result);
    const rowMs = elapsedMs / (next - from);
    pass.rowMs = pass.rowMs === undefined ? rowMs : pass.rowMs + (Math.min(rowMs, SPAN_MS) - pass.rowMs) / 4;
    pass.todo = withRange(pass.todo, { from: next, to: span.to });
    if (retryInMs !== undefined) pass.singles.push({ index: next - 1, at: Date.now() + retryInMs });
    this.deliveries.add({ from, to: retryInMs === undefined ? next : next - 1 });
  }

  /** Step inputs are strict, so the field is sent only when it is true. */
  private afterDeath(index: number): true | undefined {
    return index < (this.pass.suspectsBelow ?? 0) || undefined;
  }

  /** Whether an older worker on the queue refused `afterDeath`. The pass then does without it until the next death. */
  private wasRefused(afterDeath: true | undefined, error: unknown): boolean {
    if (afterDeath === undefined || failureOf(error).type !== 'InvalidInput') return false;
    delete this.pass.suspectsBelow;
    return true;
  }
}

const isDeath = (error: unknown): boolean => !isCancellation(error) && meaningOf(failureOf(error).type).death === true;
