import { MASK, redactData } from '../errors/secrets';
import type { Recorded } from '../runs/result';
import type { TraceMessage } from '../traces/trace';
import type { Database } from './database';
import { deleteInPages } from './pages';

/** A model's reply or a value of `context.cached`, with what a row needs to look as if it had made the call. */
export interface CacheEntry<Value> {
  value: Value;
  recorded: Recorded;
  conversation: TraceMessage[];
  /** The hashes of the model requests that were made inside it. */
  requests: string[];
  latencyMs: number;
}

/** Entries by the evaluation that paid for them, by a time before which they were made, or by both. */
interface CacheFilter {
  key?: string;
  before?: number;
}

/** Paid results that outlive their run, by a hash of what was asked. All evaluations of a namespace share them. */
export class CacheStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  async read<Value>(hash: string, maxAgeMs = Infinity): Promise<CacheEntry<Value> | undefined> {
    const row = await this.db
      .selectFrom('cached_replies')
      .select(['data', 'created_ms'])
      .where((row) => row.and({ namespace: this.namespace, hash }))
      .executeTakeFirst();
    if (row === undefined || Date.now() - row.created_ms >= maxAgeMs) return undefined;
    const { isWhole, ...entry } = JSON.parse(row.data) as CacheEntry<Value> & { isWhole?: true };
    // Version 0.2 kept entries with their secrets masked.
    return isWhole === true || !row.data.includes(MASK) ? entry : undefined;
  }

  /**
   * Replaces an entry that is there, since that was too old or was not accepted. One that holds a secret is not kept:
   * masked, it would give a later run another output than the task's.
   */
  async write<Value>(hash: string, evaluation: string, entry: CacheEntry<Value>): Promise<void> {
    if (redactData(entry) !== entry) return;
    const fields = { key: evaluation, data: JSON.stringify({ ...entry, isWhole: true }), created_ms: Date.now() };
    await this.db
      .insertInto('cached_replies')
      .values({ namespace: this.namespace, hash, ...fields })
      .onConflict((conflict) => conflict.columns(['namespace', 'hash']).doUpdateSet(fields))
      .execute();
  }

  async count(filter: CacheFilter): Promise<number> {
    const entries = this.matching(filter).select((row) => row.fn.countAll<number>().as('count'));
    return (await entries.executeTakeFirstOrThrow()).count;
  }

  delete(filter: CacheFilter): Promise<number> {
    const hashes = this.matching(filter).select('hash');
    return deleteInPages((size) =>
      this.db
        .deleteFrom('cached_replies')
        .where('namespace', '=', this.namespace)
        .where('hash', 'in', hashes.limit(size)),
    );
  }

  private matching({ key, before = Number.MAX_SAFE_INTEGER }: CacheFilter) {
    return this.db
      .selectFrom('cached_replies')
      .where((row) => row.and({ namespace: this.namespace, key }))
      .where('created_ms', '<', before);
  }
}
