import { plainResult, receiptSlot, type Result, type Wait } from '../../runs/result';
import { addCharges, addSpending, NO_CHARGES, NOTHING_SPENT, type Spending } from '../../runs/spending';
import { totalTokens } from '../../steps/usage';
import type { RowWorkflow } from '../../traces/workflow-runs';
import type { BatchedCalls } from './batched-calls';
import { abortReason } from './abort';
import { Call, currentCall } from './call';
import type { Pacer, RateWindow } from './pacer';
import { Recorder } from './recorder';
import type { RowState } from './row-state';

/** Most calls are followed at once by a result, which carries their cost. One that is not gets a receipt after this. */
const RECEIPT_AFTER_MS = 100;

/** Sees to it that all that one attempt spends is stored once, also if its process is killed before it has a result. */
export class Expenses {
  /** Of the whole attempt. */
  total = NO_CHARGES;
  private unstored = NOTHING_SPENT;
  private timer?: NodeJS.Timeout;
  private receipts?: Promise<unknown>;

  constructor(
    private readonly state: RowState,
    private readonly slot: string,
  ) {}

  add(spending: Spending): void {
    this.total = addCharges(this.total, spending.charges);
    this.unstored = addSpending(this.unstored, spending);
    if (spending.charges.made === 0) return;
    // A receipt that fails leaves its spending to the attempt's result.
    this.timer ??= setTimeout(() => {
      this.receipts = Promise.allSettled([this.receipts, this.commitReceipt()]);
    }, RECEIPT_AFTER_MS).unref();
  }

  /** Checkpoints a result along with what has been spent since the last one. Gives the result that stands. */
  commit(result: Result): Promise<Result> {
    return this.receipts?.then(() => this.commitNow(result)) ?? this.commitNow(result);
  }

  /** Like `commit`, for a score, which need not be waited for. */
  commitScore(result: Result): Promise<unknown> | undefined {
    return this.receipts === undefined ? this.state.commitScore(this.charged(result)) : this.commit(result);
  }

  /** Whether all that has been paid for is stored. */
  get isSettled(): boolean {
    return this.receipts === undefined && this.unstored === NOTHING_SPENT;
  }

  /** Stores now what has been paid for, with no result. */
  async settle(): Promise<void> {
    await this.receipts;
    if (this.unstored.charges.made + this.unstored.charges.unanswered > 0) await this.commitReceipt();
  }

  /** For an account that gets no result to carry them, it stores the reused calls too. */
  async close(): Promise<void> {
    await this.receipts;
    if (this.unstored !== NOTHING_SPENT) await this.commitReceipt();
  }

  private commitReceipt(): Promise<Result> {
    const payload = { startedAt: Date.now(), latencyMs: 0 };
    return this.commitNow(plainResult(receiptSlot(this.slot), 'done', this.state.scope.run.pass, payload));
  }

  private commitNow(result: Result): Promise<Result> {
    const spent = this.unstored;
    return this.state.commit(this.charged(result)).catch((error: unknown) => {
      this.unstored = addSpending(this.unstored, spent);
      throw error;
    });
  }

  /** Moves what has been spent since the last result onto this one. */
  private charged(result: Result): Result {
    const { usage, charges } = this.unstored;
    this.unstored = NOTHING_SPENT;
    clearTimeout(this.timer);
    this.timer = undefined;
    return Object.assign(result, { usage, charges, passTokens: result.passTokens + totalTokens(usage) });
  }
}

/** An attempt's right to pay. It waits for the pacer once, but may be overtaken before any of its calls. */
export class Turn {
  /** Set once the pacer has admitted it. */
  window?: RateWindow;
  private admission?: Promise<RateWindow>;

  constructor(
    private readonly state: RowState,
    private readonly slot: string,
    private readonly pacer: Pacer,
  ) {}

  /** Whether it may pay with no wait, as nearly every call may. */
  hasCome(): boolean {
    if (this.admission === undefined) this.window ??= this.pacer.admitAtOnce();
    return this.window !== undefined && this.state.mayPayAtOnce(this.slot);
  }

  /** Waits until a paid call may be made, and tells whether the work is still this attempt's. */
  async wait(): Promise<boolean> {
    this.window ??= await (this.admission ??= this.pacer.admit(this.state.signal));
    return this.state.mayPay(this.slot);
  }
}

/** One attempt of a task or a scorer, with what it records and spends. */
export class SlotCall extends Call {
  /** The innermost paid calls that have been sent and not answered, by their recorders. */
  readonly inFlight = new Set<Recorder>();
  /** Work that must end before an attempt that was stopped does. */
  readonly cleanups: Promise<unknown>[] = [];
  /** Work for when it has failed and no retry is due. */
  readonly finalCleanups: (() => Promise<void>)[] = [];
  /** Set when it was stopped to park its row. */
  wait?: Wait;
  workflow?: RowWorkflow;
  /** Set in a run that uses batch APIs, or has. */
  batched?: BatchedCalls;
  private readonly ownRecorder;

  constructor(
    readonly expenses: Expenses,
    private readonly turn: Turn,
  ) {
    super();
    this.ownRecorder = new Recorder(expenses);
  }

  /** That of the part in progress, or else the attempt's own. */
  get recorder(): Recorder {
    const { call, recorder = this.ownRecorder } = currentCall.getStore() ?? {};
    return call === this ? recorder : this.ownRecorder;
  }

  /** Runs a checkpoint or cached work, so that what it records can be stored and replayed with it. */
  recordingTo<Value>(recorder: Recorder, work: () => Value): Value {
    return currentCall.run({ call: this, recorder }, work);
  }

  countUnanswered(calls: number): void {
    if (calls > 0) this.expenses.add({ ...NOTHING_SPENT, charges: { ...NO_CHARGES, unanswered: calls } });
  }

  park(wait: Wait): never {
    this.wait = wait;
    this.fail(abortReason('shutdown', `The row waits for ${wait.reason ?? 'a reply'}.`));
    throw this.signal.reason;
  }

  /** Comes before a call that the cache could not spare. The calls before it are stored first. */
  async beforePaying(): Promise<void> {
    const { expenses, turn, stopwatch } = this;
    const isOwn =
      (expenses.isSettled && turn.hasCome()) ||
      (await stopwatch.pausing(() => expenses.settle().then(() => turn.wait())));
    if (!isOwn) this.supersede();
    this.signal.throwIfAborted();
  }
}
