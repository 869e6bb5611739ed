import type { Catalog } from '../definitions/definition';
import type { RunRecord } from '../runs/run';
import type { DatabaseHold } from '../store/shared-database';
import { Store } from '../store/store';
import { Lanes } from './row/lanes';
import { RowLocks } from './row/row-locks';
import { Stalls } from './row/stalls';

/** What the steps on one worker share. */
export class WorkerState {
  readonly lanes = new Lanes();
  readonly rowLocks = new RowLocks();
  readonly stalls = new Stalls();
  private readonly stores = new Map<string, Store>();
  private readonly resumedRows = new Map<string, number>();

  constructor(
    readonly catalog: Catalog,
    private readonly database: DatabaseHold,
  ) {}

  /** @param namespace Comes from the activity's context and never from its input. */
  store(namespace: string): Store {
    const store = this.stores.get(namespace) ?? new Store(this.database.db, namespace);
    this.stores.set(namespace, store);
    return store;
  }

  /** Counts one more row with which this worker has taken up a pass after a death, and gives the count. */
  countResumedRow({ ref, pass }: RunRecord): number {
    const count = (this.resumedRows.get(`${ref} ${pass}`) ?? 0) + 1;
    this.resumedRows.set(`${ref} ${pass}`, count);
    return count;
  }

  close(): Promise<void> {
    this.stalls.stop();
    return this.database.release();
  }
}
