import { CancellationScope, condition, defineSignal, setHandler, sleep, workflowInfo } from '@temporalio/workflow';
import {
  BATCH_SIGNAL,
  type BatchProgress,
  batchProgress,
  evaluateBatch,
  type PassReport,
  type RowWait,
  syncProviderBatches,
} from '../steps/contracts';
import { callStep, detailsOf, failureOf } from './call-step';
import type { Deliveries } from './deliveries';
import { type PassState, usesBatches } from './pass-state';
import { rowAttempts, steps } from './steps';

/** A run has one batch at a time for this much of its concurrency, up to the limit, so that workers can share it. */
const PLACES_PER_BATCH = 8;
const MAX_BATCHES = 4;
/** Parked rows travel in the workflow's input, so no new row gets an `evaluateRow` while this many are. */
const MAX_PARKED_ROWS = 1000;
/** While a probe is out, the next waits this long. */
const PROBE_PATIENCE_MS = 10_000;
/** The requests of rows that are due within this time share a provider's batch with those that are queued. */
const GATHER_MS = 10_000;
/** A row that is parked for longer waits for a provider's batch, and needs no timer of its own. */
const LONGEST_ROW_WAIT_MS = 7 * 24 * 3_600_000;
const PAGE_AT_EVENTS = 4000;
const MAX_EVENTS = 9500;
/** The most that one activity adds to history, with a timer or a signal and the workflow tasks. */
const EVENTS_PER_ACTIVITY = 11;

/**
 * Starts the activities that work on rows, until no row is left, the pass halts, or the history is long enough. The
 * store decides when to stop or pause, and each step reports that.
 */
export class RowScheduler {
  private readonly scope = new CancellationScope();
  /** When each open activity started, and which of them are rows, and batches that still take rows. */
  private readonly open = new Set<{ startedAt: number }>();
  private openRows = 0;
  private readonly takingBatches = new Set<number>();
  private usualMs = 2000;
  private hasStarted = false;
  private isPaging = false;
  private probes = 0;
  private probedAt = -Infinity;
  private alarmAt = Infinity;
  private hasNews = false;
  private fatal?: { error: unknown };

  constructor(
    private readonly pass: PassState,
    private readonly execution: string,
    private readonly deliveries: Deliveries,
    private readonly onProgress: () => void,
  ) {}

  /** Gives true when rows are left for another segment. No activity is open when it returns or throws. */
  async run(): Promise<boolean> {
    setHandler(defineSignal<[unknown]>(BATCH_SIGNAL), (payload) => {
      const { data } = batchProgress.safeParse(payload);
      // A reset sends the signals of the pass before it again.
      if (data?.report.pass === this.pass.report.pass) this.noteBatch(data);
    });
    await this.scope.run(async () => {
      for (;;) {
        const nextStartAt = Math.min(this.startRows(), this.startBatches(), this.startSync());
        // When all that is left is parked, this timer is all that the run holds.
        if (nextStartAt < Infinity) this.setAlarm(nextStartAt);
        else if (this.open.size === 0) break;
        this.hasNews = false;
        await CancellationScope.nonCancellable(() => condition(() => this.hasNews));
        this.onProgress();
      }
      await this.deliveries.settle();
    });
    setHandler(defineSignal(BATCH_SIGNAL), () => undefined);
    if (this.fatal !== undefined) throw this.fatal.error;
    const { report, unstarted, parked } = this.pass;
    const hasBatchWork = usesBatches(this.pass) && (report.batchInMs ?? this.pass.sync) !== undefined;
    return report.halted === undefined && (hasBatchWork || unstarted.from < unstarted.to || parked.length > 0);
  }

  /** Starts each `evaluateRow` that may start now, and gives the time of the next, if only time holds it back. */
  private startRows(): number {
    const { pass } = this;
    const { report, unstarted, parked } = pass;
    // A row that has failed in a batch is shown also after a halt.
    for (const index of this.mayStart() ? report.failing.slice(pass.shownFailures) : []) {
      pass.shownFailures++;
      this.start(() => this.runRow(index));
    }
    while (report.halted === undefined && this.openRows < report.concurrency && this.mayStart()) {
      const now = Date.now();
      const hasNewRow = unstarted.from < unstarted.to && !report.isBackingOff && parked.length < MAX_PARKED_ROWS;
      const dueAt = parked[0]?.dueAt ?? Infinity;
      const isPaused = report.pausedMs !== undefined;
      const probeAt = this.openRows > 0 ? this.probedAt + PROBE_PATIENCE_MS : 0;
      const pausedUntil = isPaused ? Math.max(pass.reportedAt + (report.pausedMs ?? 0), probeAt) : 0;
      const startAt = Math.max(hasNewRow ? now : dueAt, pausedUntil);
      if (startAt > now) return startAt;

      if (isPaused) this.probedAt = now;
      // Neighbours often fail alike, so every other probe is the row that is farthest from those that wait.
      const goesFar = isPaused && hasNewRow && this.probes++ % 2 === 0;
      const index = goesFar ? --unstarted.to : ((dueAt <= now ? parked.shift()?.index : undefined) ?? unstarted.from++);
      this.start(() => this.runRow(index));
    }
    return Infinity;
  }

  private startBatches(): number {
    const { pass, takingBatches } = this;
    const { halted, batchInMs } = pass.report;
    if (!usesBatches(pass) || halted !== undefined || batchInMs === undefined) return Infinity;
    if (pass.sync !== undefined && batchInMs > LONGEST_ROW_WAIT_MS) return Infinity;
    const batches = Math.min(Math.ceil(pass.settings.concurrency / PLACES_PER_BATCH), MAX_BATCHES);
    while (takingBatches.size < batches && this.mayStart()) {
      if (pass.reportedAt + batchInMs > Date.now()) return pass.reportedAt + batchInMs;
      const batch = ++pass.batches;
      takingBatches.add(batch);
      this.start(() => this.runBatch(batch, batches).finally(() => takingBatches.delete(batch)));
    }
    return Infinity;
  }

  /** Providers are asked only while no row can be worked on, so that a batch gets every request that there is. */
  private startSync(): number {
    const { pass, execution } = this;
    const { sync, report, reportedAt, parked } = pass;
    if (sync === undefined || report.halted !== undefined || this.open.size > 0 || !this.mayStart()) return Infinity;
    const rowsDueAt = Math.min(reportedAt + (report.batchInMs ?? Infinity), parked[0]?.dueAt ?? Infinity);
    if (rowsDueAt < Date.now() + GATHER_MS) return Infinity;
    if (sync.at > Date.now()) return sync.at;
    this.start(async () => {
      const input = { execution, pass: report.pass };
      const synced = await callStep(syncProviderBatches, input, {
        summary: sync.waiting?.reason ?? 'Sends what is queued',
      });
      this.note(synced.report);
      const { pollMs, waiting } = synced;
      // A row that came due meanwhile may have queued a request too late for this round.
      if (pass.sync === sync) pass.sync = pollMs === undefined ? undefined : { at: Date.now() + pollMs, waiting };
    });
    return Infinity;
  }

  /** Rows may have queued requests. */
  private syncSoon(): void {
    if (this.pass.settings.usesBatchApi) this.pass.sync = { ...this.pass.sync, at: 0 };
  }

  private mayStart(): boolean {
    const { historyLength, continueAsNewSuggested } = workflowInfo();
    const isLong = this.hasStarted && (continueAsNewSuggested || historyLength > PAGE_AT_EVENTS);
    // A segment ends only when all its activities have, so it does not choose to end while a slow row is open.
    const isSlow = ({ startedAt }: { startedAt: number }): boolean =>
      Date.now() - startedAt > 3 * Math.max(this.usualMs, 2000);
    this.isPaging ||= isLong && ![...this.open].some(isSlow);
    const hasRoom = historyLength + (this.open.size + 1) * EVENTS_PER_ACTIVITY < MAX_EVENTS;
    return this.fatal === undefined && !this.isPaging && hasRoom;
  }

  private start(work: () => Promise<void>): void {
    const activity = { startedAt: Date.now() };
    this.open.add(activity);
    this.hasStarted = true;
    void work()
      .catch((error: unknown) => this.fail(error))
      .finally(() => {
        this.open.delete(activity);
        this.usualMs += (Date.now() - activity.startedAt - this.usualMs) / 10;
        this.hasNews = true;
      });
  }

  private async runRow(index: number): Promise<void> {
    const { pass, execution } = this;
    const retry = {
      maximumAttempts: rowAttempts(pass.settings.maximumAttempts),
      nonRetryableErrorTypes: ['RowRetrying', 'RowWaiting'],
    };
    this.openRows++;
    this.syncSoon();
    try {
      const { status, report } = await steps.evaluateRow({ execution, pass: pass.report.pass, index }, { retry });
      this.note(report);
      if (status !== 'pending') this.deliveries.add([{ from: index, to: index + 1 }]);
    } catch (error) {
      const wait = (detailsOf(error, 'RowRetrying') ?? detailsOf(error, 'RowWaiting')) as RowWait | undefined;
      if (wait === undefined) throw error;
      this.note(wait.report);
      // Rows that are due at about the same time share a timer.
      const step = wait.dueInMs > 1000 ? 250 : 1;
      pass.parked.push({ index, dueAt: Math.ceil((Date.now() + wait.dueInMs) / step) * step });
      pass.parked.sort((a, b) => a.dueAt - b.dueAt);
    } finally {
      this.openRows--;
    }
  }

  private async runBatch(batch: number, batches: number): Promise<void> {
    const input = { execution: this.execution, pass: this.pass.report.pass, batch, batches };
    this.syncSoon();
    try {
      this.noteBatch(await callStep(evaluateBatch, input, { summary: `Batch ${batch}` }));
    } catch (error) {
      // The claims count deaths against the rows, so even a run whose batches keep dying ends.
      if (!['WorkerLost', 'WorkerStopped'].includes(failureOf(error).type)) throw error;
    }
  }

  private noteBatch({ report, finished, drainingBatch = 0 }: BatchProgress): void {
    this.note(report);
    this.takingBatches.delete(drainingBatch);
    this.deliveries.add(finished);
  }

  private note(report: PassReport): void {
    if (report.revision > this.pass.report.revision) Object.assign(this.pass, { report, reportedAt: Date.now() });
    this.hasNews = true;
  }

  private setAlarm(at: number): void {
    if (at >= this.alarmAt) return;
    this.alarmAt = at;
    const isPaused = this.pass.report.pausedMs !== undefined;
    const summary = at === this.pass.sync?.at ? 'Until the provider is asked again' : 'Until a parked row is due';
    void sleep(at - Date.now(), { summary: isPaused ? 'Paused until the next probe' : summary })
      .catch((error: unknown) => this.fail(error))
      .finally(() => {
        if (this.alarmAt === at) this.alarmAt = Infinity;
        this.hasNews = true;
      });
  }

  private fail(error: unknown): void {
    this.fatal ??= { error };
    this.scope.cancel();
  }
}
