import { Context } from '@temporalio/activity';
import { enterPass, limitsOf } from '../engine/row/enter-pass';
import { type Claim, NOT_STARTED, supersededPass } from '../engine/row/holder';
import type { RowScope } from '../engine/row/row-state';
import { workRow } from '../engine/row/work-row';
import type { StepScope } from '../engine/run-scope';
import { HIGHEST_LEVEL } from '../runs/auto-concurrency';
import { BATCH_SIGNAL, type BatchProgress, type evaluateBatch as contract, type PassReport } from '../steps/contracts';
import type { InputOf } from '../steps/define-step';
import { rangesOf } from '../store/pages';

/** A batch takes rows for this long, so that a new worker soon gets its share. */
const BATCH_MS = 60_000;
/** Temporal Cloud bills each signal. */
const PROGRESS_MS = 2000;
const TICK_MS = 100;

/** What each worker last told of a pass, so that its batches do not all tell the same. */
const lastTold = new WeakMap<object, { at: number; report: PassReport }>();

export async function evaluateBatch(input: InputOf<typeof contract>, step: StepScope): Promise<BatchProgress> {
  return new Batch(await enterPass(step, input.pass), input.batch, step.signal).run(input.batches);
}

class Batch {
  private readonly draining = new AbortController();
  private readonly claims = new Set<Claim>();
  private readonly startedAt = Date.now();
  private readonly client = Context.current().client;
  private rowsLeft;
  private finished: number[] = [];
  private hasToldOfDraining = false;

  /** @param activitySignal Once Temporal has given up on the activity, it takes no more rows. */
  constructor(
    private readonly scope: RowScope,
    private readonly number: number,
    private readonly activitySignal: AbortSignal,
  ) {
    this.rowsLeft = scope.definition.batchSize ?? Infinity;
  }

  async run(batches: number): Promise<BatchProgress> {
    const { scope, claims, activitySignal } = this;
    const { concurrency } = limitsOf(scope, scope.origin);
    const places = Math.ceil((concurrency === 'auto' ? HIGHEST_LEVEL : concurrency) / batches);
    activitySignal.addEventListener('abort', () => this.draining.abort());
    scope.signal.addEventListener('abort', () => {
      for (const { controller } of claims) controller.abort(scope.signal.reason);
    });
    const ticks = setInterval(() => this.tick(), TICK_MS);
    const endings = await Promise.allSettled(Array.from({ length: places }, () => this.fillPlace()));
    clearInterval(ticks);
    scope.metrics.flush();
    for (const ending of endings) if (ending.status === 'rejected') throw ending.reason;
    activitySignal.throwIfAborted();
    return this.progress();
  }

  /** Works on one row after another. Each release shares its commit with the next claim. */
  private async fillPlace(): Promise<void> {
    const { scope, draining } = this;
    const { holder } = scope;
    let released: Promise<unknown> | undefined;
    try {
      while (!draining.signal.aborted && this.rowsLeft-- > 0) {
        const claim = await holder.claim(draining.signal);
        if (!('row' in claim)) break;
        await released?.catch(async (error: unknown) => {
          // The holder would renew a claim that nobody works on for as long as this process lives.
          await holder.release(claim, NOT_STARTED).catch(() => undefined);
          throw error;
        });
        this.claims.add(claim);
        if (scope.signal.aborted) claim.controller.abort(scope.signal.reason);
        const ending = await workRow(scope, claim);
        this.claims.delete(claim);
        released = holder.release(claim, ending);
        // Its last scores are stored with the release, and a backend must not be sent the row without them.
        const isForBackend = ending.status !== 'pending' && scope.definition.backend !== undefined;
        released.then(
          () => isForBackend && this.finished.push(claim.index),
          () => undefined,
        );
      }
      await released;
    } catch (error) {
      draining.abort();
      throw error;
    }
  }

  private tick(): void {
    const { worker, holder, taskQueue, workflowId, execution } = this.scope;
    const { report } = holder;
    if (Date.now() - this.startedAt > BATCH_MS || worker.isStopping(taskQueue)) this.draining.abort();
    if (report === undefined || holder.isSuperseded || this.activitySignal.aborted) return;

    const told = lastTold.get(holder) ?? { at: this.startedAt, report: { ...report, revision: -1, failing: [] } };
    const shown = ({ revision, counts, usd, waiting }: PassReport): string =>
      JSON.stringify([revision < 0, counts, usd, waiting]);
    const isDraining = !this.hasToldOfDraining && (this.draining.signal.aborted || this.rowsLeft < 0);
    const hasMoved = Date.now() - told.at >= PROGRESS_MS && shown(report) !== shown(told.report);
    if (!isDraining && !hasMoved && report.failing.length === told.report.failing.length) return;

    this.hasToldOfDraining ||= isDraining;
    lastTold.set(holder, { at: Date.now(), report });
    const progress = { ...this.progress(), drainingBatch: isDraining ? this.number : undefined };
    // If the signal is lost, the workflow learns the same from the next one, or when this step returns.
    this.client.workflow
      .getHandle(workflowId, execution)
      .signal(BATCH_SIGNAL, progress)
      .catch(() => undefined);
  }

  private progress(): BatchProgress {
    const { holder, run } = this.scope;
    if (holder.report === undefined || holder.isSuperseded) throw supersededPass(run);
    return { report: holder.report, finished: rangesOf(this.finished.splice(0).sort((a, b) => a - b)) };
  }
}
