import { isCancellation } from '@temporalio/workflow';
import type { Range } from '../steps/contracts';
import { countRows, type PassState, withRange } from './pass-state';
import { steps } from './steps';

/** Slow rows are delivered after this long, however few they are. */
const LINGER_MS = 10_000;

/** Hands finished rows to `persistScores` in batches, one batch at a time, while other rows go on. */
export class Deliveries {
  private sending?: Promise<void>;
  private lastSentAt = Date.now();
  private readonly batchRows;

  constructor(
    private readonly pass: PassState,
    private readonly execution: string,
  ) {
    this.batchRows = Math.min(Math.max(100, pass.total / 20), 5000);
  }

  add(range: Range): void {
    const { pass } = this;
    pass.undelivered = withRange(pass.undelivered, range);
    const rows = countRows(pass.undelivered);
    const due = rows >= this.batchRows || (rows > 0 && Date.now() - this.lastSentAt > LINGER_MS);
    if (!due || this.sending !== undefined || pass.deliveryFailed) return;
    this.sending = this.send(pass.undelivered)
      .catch((error: unknown) => {
        pass.deliveryFailed ||= !isCancellation(error);
      })
      .finally(() => {
        this.sending = undefined;
      });
  }

  /** Waits for the batch that is on its way. It never throws. */
  async settle(): Promise<void> {
    await this.sending;
  }

  /** Delivers all that is left, or throws. */
  async finish(): Promise<void> {
    // A backend may have opened a new run for this pass, which then also needs the rows that a halt kept it from.
    const everything = this.pass.deliveryFailed || this.pass.halted !== undefined;
    if (everything) await this.send(undefined);
    else if (this.pass.undelivered.length > 0) await this.send(this.pass.undelivered);
  }

  private async send(ranges: Range[] | undefined): Promise<void> {
    const { pass, execution } = this;
    const died = [...pass.died];
    pass.undelivered = [];
    this.lastSentAt = Date.now();
    const summary = ranges === undefined ? 'All finished rows' : `${countRows(ranges)} rows`;
    // With no backend, a checkpoint is already where it has to go, and only the rows that died need recording.
    const toDeliver = pass.settings.hasBackend === false ? [] : ranges;
    await steps.persistScores({ execution, ranges: toDeliver, died }, { summary });
    pass.died.splice(0, died.length);
  }
}
