import { AsyncLocalStorage } from 'node:async_hooks';
import { Call } from './call';
import type { Expenses } from './expenses';
import { Recorder } from './recorder';

/** The checkpoint or cached work in progress, so that what it records is stored and replayed with it. */
const openPart = new AsyncLocalStorage<{ call: SlotCall; recorder: Recorder }>();

/** One attempt of a task or a scorer, with what it records and spends. */
export class SlotCall extends Call {
  private readonly ownRecorder;

  /** @param mayPay Waits until a paid call may be made, and tells whether the work is still this attempt's. */
  constructor(
    readonly expenses: Expenses,
    private readonly mayPay: () => Promise<boolean>,
  ) {
    super();
    this.ownRecorder = new Recorder(expenses);
  }

  /** That of the part in progress, or else the attempt's own. */
  get recorder(): Recorder {
    const open = openPart.getStore();
    return open?.call === this ? open.recorder : this.ownRecorder;
  }

  recordingTo<Value>(recorder: Recorder, work: () => Value): Value {
    return openPart.run({ call: this, recorder }, work);
  }

  /** Comes before a call that the cache could not spare. The calls before it are stored first. */
  async beforePaying(): Promise<void> {
    const isOwn = await this.stopwatch.pausing(() => this.expenses.settle().then(this.mayPay));
    if (!isOwn) this.supersede();
    this.signal.throwIfAborted();
  }
}
