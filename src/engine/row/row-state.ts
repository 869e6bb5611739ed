import { setTimeout as sleep } from 'node:timers/promises';
import type { Row } from '../../datasets/row';
import type { Result, Slots } from '../../runs/result';
import { isStoreError } from '../../store/database';
import { classify } from '../allow-list';
import { countTokens } from '../metrics';
import type { RunScope } from '../run-scope';

/** How long a result that was paid for waits in memory for a lost store. */
const STORE_PATIENCE_MS = 60_000;

/** A rendered row with its stored results, which `commit` keeps up to date. */
export class RowState {
  constructor(
    readonly scope: RunScope,
    readonly row: Row,
    readonly slots: Slots,
    private readonly configHash: string,
  ) {}

  /** Checkpoints a result, and gives the one that stands: an earlier success wins. */
  async commit(result: Result): Promise<Result> {
    const { store, run } = this.scope;
    const address = { ref: run.ref, index: this.row.index, configHash: this.configHash };
    const standing = await this.patiently(store.results.checkpoint(address, result));
    this.slots.set(standing.slot, standing);
    countTokens(run.key, result.usage);
    return standing;
  }

  /** Repeats a write while the store is away. Failing the activity instead would throw away what is to be written. */
  async patiently<Value>(write: () => Promise<Value>): Promise<Value> {
    const deadline = Date.now() + STORE_PATIENCE_MS;
    for (;;) {
      try {
        return await write();
      } catch (error) {
        if (!isStoreError(error) || !classify(error).retryable || Date.now() > deadline) throw error;
        await sleep(250, undefined, { signal: this.scope.signal });
      }
    }
  }
}
