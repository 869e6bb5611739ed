import { Call } from './call';
import { currentCall } from './current-call';
import type { Expenses } from './expenses';
import { Recorder } from './recorder';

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
    const { call, recorder = this.ownRecorder } = currentCall.getStore() ?? {};
    return call === this ? recorder : this.ownRecorder;
  }

  /** Runs a checkpoint or cached work, so that what it records can be stored and replayed with it. */
  recordingTo<Value>(recorder: Recorder, work: () => Value): Value {
    return currentCall.run({ call: this, recorder }, work);
  }

  /** Comes before a call that the cache could not spare. The calls before it are stored first. */
  async beforePaying(): Promise<void> {
    const isOwn = await this.stopwatch.pausing(() => this.expenses.settle().then(this.mayPay));
    if (!isOwn) this.supersede();
    this.signal.throwIfAborted();
  }
}
