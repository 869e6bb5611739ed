import type { Catalog } from '../definitions/definition';
import type { DatabaseHold } from '../store/shared-database';
import { Store } from '../store/store';
import { Pacers } from './row/pacer';
import { RowLocks } from './row/row-locks';
import { Stalls } from './row/stalls';

/** What the steps on one worker share. */
export class WorkerState {
  readonly pacers = new Pacers();
  readonly rowLocks = new RowLocks();
  readonly stalls = new Stalls();
  private readonly stores = new Map<string, Store>();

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

  close(): Promise<void> {
    this.stalls.stop();
    return this.database.release();
  }
}
