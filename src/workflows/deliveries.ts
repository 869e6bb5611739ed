import { isCancellation } from '@temporalio/workflow';
import type { Range } from '../steps/contracts';
import type { PassState } from './pass-state';
import { steps } from './steps';

/** Slow rows are delivered after this long, however few they are. */
const LINGER_MS = 10_000;

const countRows = (ranges: Range[]): number => ranges.reduce((sum, { from, to }) => sum + to - from, 0);

/** Puts ranges in order, and joins those that meet. */
function joined(ranges: Range[]): Range[] {
  const all: Range[] = [];
  for (const range of ranges.sort((a, b) => a.from - b.from)) {
    const last = all[all.length - 1];
    if (last !== undefined && last.to >= range.from) last.to = Math.max(last.to, range.to);
    else all.push({ ...range });
  }
  return all;
}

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

  add(ranges: Range[]): void {
    const { pass } = this;
    if (pass.settings.hasBackend === false || pass.deliveryFailed) return;
    pass.undelivered = joined([...pass.undelivered, ...ranges]);
    const rows = countRows(pass.undelivered);
    const due = rows >= this.batchRows || (rows > 0 && Date.now() - this.lastSentAt > LINGER_MS);
    if (!due || this.sending !== undefined) return;
    this.lastSentAt = Date.now();
    this.sending = steps
      .persistScores({ execution: this.execution, ranges: pass.undelivered.splice(0) }, { summary: `${rows} rows` })
      .then(
        () => undefined,
        (error: unknown) => void (pass.deliveryFailed ||= !isCancellation(error)),
      )
      .finally(() => (this.sending = undefined));
  }

  /** Waits for the batch that is on its way. It never throws. */
  async settle(): Promise<void> {
    await this.sending;
  }

  /** Delivers all that the backend lacks, such as the rows of a batch that died, or throws. */
  async finish(): Promise<void> {
    // With no backend, a checkpoint is already where it has to go.
    const ranges = this.pass.settings.hasBackend === false ? [] : undefined;
    await steps.persistScores({ execution: this.execution, ranges }, { summary: 'All finished rows' });
  }
}
