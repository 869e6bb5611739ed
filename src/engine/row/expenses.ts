import { plainResult, receiptSlot, type Result } from '../../runs/result';
import { addCharges, addSpending, NO_CHARGES, NOTHING_SPENT, type Spending } from '../../runs/spending';
import { totalTokens } from '../../steps/usage';
import type { RowState } from './row-state';

/** Most calls are followed at once by a result, which carries their cost. One that is not gets a receipt after this. */
const RECEIPT_AFTER_MS = 100;

/** Sees to it that all that one attempt spends is stored once, also if its process is killed before it has a result. */
export class Expenses {
  /** Of the whole attempt. */
  total = NO_CHARGES;
  private unstored = NOTHING_SPENT;
  private timer?: NodeJS.Timeout;
  private receipts: Promise<unknown> = Promise.resolve();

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
  async commit(result: Result): Promise<Result> {
    await this.receipts;
    return this.commitNow(result);
  }

  /** Stores now what has been paid for, with no result. */
  async settle(): Promise<void> {
    await this.receipts;
    if (this.unstored.charges.made > 0) await this.commitReceipt();
  }

  private commitReceipt(): Promise<Result> {
    const payload = { startedAt: Date.now(), latencyMs: 0 };
    return this.commitNow(plainResult(receiptSlot(this.slot), 'done', this.state.scope.run.pass, payload));
  }

  private async commitNow(result: Result): Promise<Result> {
    const spent = this.unstored;
    this.unstored = NOTHING_SPENT;
    clearTimeout(this.timer);
    this.timer = undefined;
    try {
      const { usage, charges } = spent;
      return await this.state.commit({ ...result, usage, charges, passTokens: result.passTokens + totalTokens(usage) });
    } catch (error) {
      this.unstored = addSpending(this.unstored, spent);
      throw error;
    }
  }
}
