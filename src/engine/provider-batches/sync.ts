import { randomBytes } from 'node:crypto';
import { evalsError } from '../../errors/errors';
import { pricerOf } from '../../models/price';
import {
  type Amount,
  type BatchLane,
  batchPollMs,
  batchWaitOf,
  isOpen,
  nextBatchSize,
  type ProviderBatch,
  queueFullSince,
} from '../../runs/provider-batch';
import { TASK_SLOT } from '../../runs/result';
import type { PassReport, syncProviderBatches } from '../../steps/contracts';
import type { OutputOf } from '../../steps/define-step';
import { Lease } from '../../store/leases';
import type { RequestHead } from '../../store/provider-batches';
import { hashJson } from '../../text/json';
import { limitsOf } from '../row/enter-pass';
import { supersededPass } from '../row/holder';
import type { RowScope } from '../row/row-state';
import { BatchStep, type Halt, PATIENCE_MS, type Round } from './advance';
import { estimatorOf, explainBudget, fitsIn, NOTHING, plus, roomOf, uncountedCalls } from './budget';
import { modelOf } from './models';
import { batchApiOf } from './setting';

/** A batch whose creation got no reply must be missing for this many polls, or for a minute. */
const SETTLE_POLLS = 12;

type Synced = OutputOf<typeof syncProviderBatches>;

/**
 * Makes one round over a run's batches: it collects those that have ended, wakes their rows, and sends what is queued.
 *
 * @param isCancelling Cancels the open batches and sends nothing.
 */
export async function syncBatches(scope: RowScope, isCancelling: boolean): Promise<Synced> {
  const { store, run } = scope;
  const { poll } = run.spec.batchApi || {};
  const firstPollMs = Math.ceil(Math.min(poll ?? Infinity, batchPollMs(0)));
  const lease = await store.leases.acquire(`batches ${run.ref}`);
  if (!(lease instanceof Lease)) return { report: await reportOf(scope), pollMs: firstPollMs };

  try {
    const batches = await store.providerBatches.list(run.ref);
    const isWaiting = await new Sync({
      scope,
      lease,
      batches,
      isCancelling,
      settleMs: SETTLE_POLLS * firstPollMs,
    }).run();
    const waiting = batchWaitOf(batches, true);
    const latest = batches.filter(({ state }) => state !== 'done');
    const since =
      queueFullSince(batches.filter(({ pass }) => pass === run.pass)) ??
      Math.max(0, ...latest.map(({ trouble, sentAt }) => Math.min(trouble?.since ?? sentAt, sentAt)));
    const isBrief = isCancelling || latest.length === 0 || latest.some(({ state }) => state === 'collected');
    const pollMs = isBrief ? firstPollMs : (poll ?? batchPollMs(Date.now() - since));
    return { report: await reportOf(scope), pollMs: isWaiting ? Math.ceil(pollMs) : undefined, waiting };
  } finally {
    await lease.release();
  }
}

async function reportOf(scope: RowScope): Promise<PassReport> {
  const { store, run, origin } = scope;
  const { report } = await store.claims.exchange({ run, limits: limitsOf(scope, origin), holder: '' });
  if (report === undefined) throw supersededPass(run);
  return report;
}

class Sync {
  private halt?: Halt | undefined;
  /** Set when a budget holds a request back. */
  private budgetHalt?: Halt;

  private readonly batches;

  constructor(private readonly round: Round) {
    this.batches = round.batches;
  }

  /** Gives whether another round is needed. */
  async run(): Promise<boolean> {
    const { scope, isCancelling } = this.round;
    const { store, run } = scope;
    const unfinished = () => this.batches.filter(({ state }) => state !== 'done');
    const advanced = unfinished();
    for (const batch of advanced) await this.advance(batch);
    await this.failOn(this.halt);
    // A batch that may be another's cannot be cancelled.
    if (isCancelling) return unfinished().some(({ isUnsure }) => !isUnsure);

    await store.providerBatches.dropUnsent(run.ref, run.pass);
    // Waking looks at every parked row, so it is left out of the many rounds in which no batch has ended.
    const isUnchanged = advanced.length > 0 && advanced.every(isOpen);
    // Those rows may have more to ask, which then shares a batch with what is queued.
    if (!isUnchanged && (await store.providerBatches.wakeRows(run.ref)) > 0) return true;

    // Judges go first, so that a budget which runs out leaves rows that are finished.
    const lanes = await store.providerBatches.queuedLanes(run.ref);
    for (const lane of lanes.sort((a, b) => Number(a.slot === TASK_SLOT) - Number(b.slot === TASK_SLOT)))
      while (this.halt === undefined && (await this.send(lane)));
    await this.failOn(this.halt ?? (unfinished().length === 0 ? this.budgetHalt : undefined));
    return lanes.length + unfinished().length > 0;
  }

  private async failOn(halt: Halt | undefined): Promise<void> {
    if (halt !== undefined) throw await this.failure(halt);
  }

  private async advance(batch: ProviderBatch): Promise<void> {
    const halt = await new BatchStep(this.round, batch, await modelOf(this.round.scope, batch.lane)).advance();
    this.halt ??= halt;
  }

  /** Sends a batch of the lane's queued requests, and gives whether another may follow at once. */
  private async send(lane: BatchLane): Promise<boolean> {
    const { scope } = this.round;
    const { store, run, definition } = scope;
    const all = this.batches.filter((batch) => hashJson(batch.lane) === hashJson(lane));
    const own = all.filter(({ pass }) => pass === run.pass);
    if (Date.now() - (queueFullSince(own) ?? Infinity) > PATIENCE_MS && !all.some(isOpen)) {
      this.halt = { cause: `the batch queue of ${lane.model} has been full for a day (token_limit_exceeded)` };
      return false;
    }
    const uncounted = this.batches.find(({ pass, measured }) => pass === run.pass && measured?.uncounted);
    if (uncounted !== undefined && definition.tokenBudget !== undefined) {
      this.budgetHalt = { cause: uncountedCalls(uncounted.lane.model) };
      return false;
    }
    const most = nextBatchSize(own);
    const chosen = most === 0 ? undefined : await this.choose(lane, all, most);
    if (chosen === undefined) return false;

    const { last, isFull, ...size } = chosen;
    const key = randomBytes(8).toString('hex');
    const batch: ProviderBatch = {
      key,
      lane,
      pass: run.pass,
      number: this.batches.length,
      state: 'draft',
      sentAt: Date.now(),
      ...size,
    };
    await store.providerBatches.draft(run.ref, batch, last);
    this.batches.push(batch);
    await this.advance(batch);
    return isFull && batch.state === 'validating';
  }

  /** The first of the lane's requests that fit in one batch and in the budgets. */
  private async choose(lane: BatchLane, earlier: ProviderBatch[], most: number) {
    const { scope } = this.round;
    const { store, run, definition } = scope;
    const model = await modelOf(scope, lane);
    const { limits } = batchApiOf(model);
    const hasBudget = (definition.costBudget ?? definition.tokenBudget) !== undefined;
    const estimateOf = hasBudget ? estimatorOf(earlier, await pricerOf(model)) : () => NOTHING;
    const pass = await store.claims.pass(run.ref);
    if (pass?.number !== run.pass) throw supersededPass(run);
    const room = roomOf(definition, pass, this.batches);
    // A task leaves each judge of its rows as much as it takes.
    const judges = lane.slot === TASK_SLOT ? definition.scorers.filter(({ kind }) => kind === 'judge').length : 0;
    const share = plus(NOTHING, room, 1 / (1 + judges));

    let last: RequestHead | undefined;
    let [requests, bytes, estimate]: [number, number, Amount] = [0, 0, NOTHING];
    for await (const request of store.providerBatches.queued(run.ref, lane)) {
      const isFull = requests >= Math.min(most, limits.requests) || bytes + request.bytes > limits.bytes;
      if (last !== undefined && isFull) return { last, requests, estimate, isFull };
      const total = plus(estimate, estimateOf(request));
      if (!fitsIn(total, last === undefined ? room : share)) {
        if (last === undefined) this.budgetHalt = { cause: explainBudget(definition, pass, room, total) };
        break;
      }
      [last, requests, bytes, estimate] = [request, requests + 1, bytes + request.bytes, total];
    }
    return last && { last, requests, estimate, isFull: false };
  }

  private async failure({ cause, text }: Halt): Promise<Error> {
    const { store, run, workflowId } = this.round.scope;
    const type = 'RunHalted';
    await (text === undefined
      ? store.stepErrors.delete(workflowId)
      : store.stepErrors.set(workflowId, { type, message: text }));
    const pending =
      run.total - Object.values((await reportOf(this.round.scope)).counts).reduce((sum, count) => sum + count);
    return evalsError(
      type,
      `${pending} of ${run.total} rows ${pending === 1 ? 'is' : 'are'} pending. The run halted because ${cause}.`,
    );
  }
}
