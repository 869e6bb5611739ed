import { AsyncResource } from 'node:async_hooks';
import AsyncLock from 'async-lock';
import type { Catalog } from '../definitions/definition';
import type { Model } from '../models/model';
import type { Limits } from '../runs/pass';
import type { BatchLane } from '../runs/provider-batch';
import type { RunRecord } from '../runs/run';
import type { DatabaseHold } from '../store/shared-database';
import { Store } from '../store/store';
import { Holder } from './row/holder';
import { Lanes } from './row/lanes';

const MAX_BATCH_MODELS = 1000;

/** The models that rows have lately put requests in a batch for. */
class BatchModels {
  private readonly byLane = new Map<string, Model>();

  get(ref: string, { slot, modelHash }: BatchLane): Model | undefined {
    return this.byLane.get(ref + modelHash + slot);
  }

  add(ref: string, { slot, modelHash }: BatchLane, model: Model): void {
    const [oldest = ''] = this.byLane.set(ref + modelHash + slot, model).keys();
    if (this.byLane.size > MAX_BATCH_MODELS) this.byLane.delete(oldest);
  }
}

/** What the steps on one worker share. */
export class WorkerState {
  readonly lanes = new Lanes();
  /** What tasks have started, and what must stop with the worker. */
  readonly stops = new Set<() => Promise<void>>();
  readonly batchModels = new BatchModels();
  private readonly locks = new AsyncLock({ maxPending: Infinity });
  private readonly stores = new Map<string, Store>();
  private readonly holders = new Map<string, Holder>();

  /** @param isStopping Whether the worker of this task queue has begun to shut down. */
  constructor(
    readonly catalog: Catalog,
    private readonly database: DatabaseHold,
    readonly isStopping: (taskQueue: string) => boolean,
  ) {}

  /** @param namespace Comes from the activity's context and never from its input. */
  store(namespace: string): Store {
    const store = this.stores.get(namespace) ?? new Store(this.database.db, namespace);
    this.stores.set(namespace, store);
    return store;
  }

  /** The holder of this worker's claims in the run's present pass. */
  holder(store: Store, run: RunRecord, limits: Limits): Holder {
    const key = `${run.ref} ${run.pass}`;
    const known = this.holders.get(key);
    if (known !== undefined) return known;
    for (const [other, { isIdle }] of this.holders) if (isIdle) this.holders.delete(other);
    const holder = new Holder(store, run, limits);
    this.holders.set(key, holder);
    return holder;
  }

  /** Lets one row at a time in this process pay for one thing, so that the next finds it in the store. */
  inTurn<Value>(key: string, work: () => Promise<Value>): Promise<Value> {
    // Unbound, work that has waited would run as part of the row before it, and be charged to that row.
    return this.locks.acquire(key, AsyncResource.bind(work));
  }

  async close(): Promise<void> {
    await Promise.all([...this.stops].map((stop) => stop()));
    return this.database.release();
  }
}
