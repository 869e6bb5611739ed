import { setTimeout as sleep } from 'node:timers/promises';
import type { Row } from '../../datasets/row';
import { payloadWithoutText } from '../../runs/forgotten';
import {
  needsWork,
  type Result,
  type ResultHead,
  type ResultPayload,
  scoreSlot,
  type Slots,
  TASK_SLOT,
} from '../../runs/result';
import { isStoreError } from '../../store/database';
import { classify } from '../allow-list';
import { chargeBudget } from '../cost-budget';
import { countSpending } from '../metrics';
import type { RunScope } from '../run-scope';

/** How long a result that was paid for waits in memory for a lost store. */
const STORE_PATIENCE_MS = 60_000;
/** Results that were read longer ago than this are read again, in case another worker has added to them. */
export const FRESH_MS = 500;
const MAX_READS = 3;

export interface RowScope extends RunScope {
  configHash: string;
  /** Whether Temporal has given this step's rows to another attempt. After a stall, `signal` does not tell. */
  isReplaced(): boolean;
}

/** A rendered row with its stored results, which `commit` and `mustPay` keep up to date. */
export class RowState {
  private refreshing?: Promise<void>;
  /** Whether another attempt has finished something on this row since it was read. */
  hasRival = false;

  /** @param readAt When the read of `slots` began. */
  constructor(
    readonly scope: RowScope,
    readonly row: Row,
    readonly slots: Slots,
    private readAt: number,
  ) {}

  /** The slots that this pass can work on now: the task's, or once that is done, the scorers'. */
  dueSlots(): string[] {
    const { spec, pass } = this.scope.run;
    const tasks = spec.rescore === undefined ? [TASK_SLOT] : [];
    const slots = this.slots.get(TASK_SLOT)?.state === 'done' ? spec.config.scorers.map(scoreSlot) : tasks;
    return slots.filter((slot) => needsWork(this.slots.get(slot), pass));
  }

  /**
   * Comes before every paid call: a task, a checkpoint or a scorer. It tells whether the slot is still this attempt's
   * to do. A worker may have stalled since it read the row, so it goes by the clock and not by word from Temporal.
   */
  async mustPay(slot: string): Promise<boolean> {
    // The stall may come during the read. A store that is always this slow must not hold the row up for good.
    for (let reads = 0; reads < MAX_READS && Date.now() - this.readAt > FRESH_MS; reads++) {
      await (this.refreshing ??= this.patiently(() => this.refresh()).finally(() => (this.refreshing = undefined)));
    }
    if (this.hasRival && this.scope.isReplaced()) return false;
    return needsWork(this.slots.get(slot), this.scope.run.pass);
  }

  /** Checkpoints a result, and gives the one that stands: an earlier success wins. */
  async commit(result: Result): Promise<Result> {
    const { store, run, configHash, definition } = this.scope;
    const address = { ref: run.ref, index: this.row.index, configHash };
    const stored = this.mayBeForgotten ? { ...result, payload: await this.storable(result.payload) } : result;
    const standing = await this.patiently(store.results.checkpoint(address, stored));
    this.slots.set(standing.slot, standing);
    countSpending(run.key, result);
    if (definition.costBudget !== undefined) await this.patiently(() => chargeBudget(this.scope, result.charges));
    const isLost = standing.state !== result.state || standing.payload.startedAt !== result.payload.startedAt;
    if (isLost) {
      this.hasRival = true;
      this.readAt = 0;
    }
    return standing;
  }

  /** A monitor's trace may be forgotten at any moment, also while a judge reads it. */
  private get mayBeForgotten(): boolean {
    return this.row.forgotten === true || this.scope.run.spec.kind === 'monitor';
  }

  async isForgotten(): Promise<boolean> {
    const { store, run } = this.scope;
    if (!this.mayBeForgotten) return false;
    return this.row.forgotten ?? this.patiently(() => store.forgottenTraces.has(this.row.id, run.key));
  }

  /** The payload as the store may have it. */
  async storable<Payload extends Partial<ResultPayload>>(payload: Payload) {
    return (await this.isForgotten()) ? payloadWithoutText(payload) : payload;
  }

  /** Repeats a query while the store is away. Failing the activity instead would throw away what was paid for. */
  async patiently<Value>(query: () => Promise<Value>): Promise<Value> {
    const deadline = Date.now() + STORE_PATIENCE_MS;
    for (;;) {
      try {
        return await query();
      } catch (error) {
        if (!isStoreError(error) || !classify(error).retryable || Date.now() > deadline) throw error;
        await sleep(250, undefined, { signal: this.scope.signal });
      }
    }
  }

  /** Takes in what others have finished. Most often that is nothing, which the heads show without the payloads. */
  private async refresh(): Promise<void> {
    const { store, run } = this.scope;
    const { index } = this.row;
    const range = { from: index, to: index + 1 };
    const isNews = (stored: ResultHead): boolean =>
      !needsWork(stored, run.pass) && needsWork(this.slots.get(stored.slot), run.pass);

    const readAt = Date.now();
    const heads = (await store.results.readHeads(run.ref, range)).get(index)?.values() ?? [];
    if ([...heads].some(isNews)) {
      const results = (await store.results.read(run.ref, range)).get(index)?.values() ?? [];
      for (const result of [...results].filter(isNews)) this.slots.set(result.slot, result);
      this.hasRival = true;
    }
    this.readAt = readAt;
  }
}
