import { sql } from 'kysely';
import type { BatchLane, ProviderBatch } from '../runs/provider-batch';
import type { Database } from './database';
import { databaseNow } from './leases';
import { deleteInPages, givingWay, HEAD_PAGE } from './pages';
import { execute, insert, placeholders } from './statements';
import type { Tables } from './tables';

type RequestRow = Tables['batch_requests'];
/** Tells a request from all others of its run. */
export type RequestKey = Pick<RequestRow, 'idx' | 'id'>;
export type RequestHead = Pick<RequestRow, 'idx' | 'id' | 'bytes' | 'max_output' | 'sends'>;

/** What rows that wait for a batch are parked for. */
export const PROVIDER_BATCH = 'provider batch';

const BODY_PAGE_BYTES = 1024 * 1024;
const HEAD = ['idx', 'id', 'bytes', 'max_output', 'sends'] as const;
const REPLACE_QUEUED = `on conflict (ref, idx, id) do update set
  ${['lane', 'pass', 'sends', 'bytes', 'max_output', 'cache_key', 'data'].map((name) => `${name} = excluded.${name}`).join(', ')}
  where batch_requests.state = 'queued'`;

const place = sql<number>`(idx, id)`;
const placeOf = ({ idx, id }: RequestKey) => sql<number>`(${idx}, ${id})`;
// With a bare `id`, SQLite may look up every pair of an index and an id.
const among = (keys: RequestKey[]) =>
  sql<boolean>`idx in (${sql.join(keys.map(({ idx }) => idx))}) and id || '' in (${sql.join(keys.map(({ id }) => id))})`;
/** Of the requests with one cache key, only the first is sent. The others stay queued, and get its outcome. */
const isFirstOfItsKey = sql<boolean>`not exists (select 1 from batch_requests other
  where other.ref = batch_requests.ref and other.cache_key = batch_requests.cache_key
  and (other.state = 'sent' or (other.state = 'queued' and (other.idx, other.id) < (batch_requests.idx, batch_requests.id))))`;
const SHARE_OUTCOME = `update batch_requests set state = 'answered', sends = 0, data = ? where ref = ? and state = 'queued'
  and cache_key = (select cache_key from batch_requests where ref = ? and idx = ? and id = ? and batch = ?)`;

/** The model calls that wait for a provider's batch or have come back in one, and those batches. */
export class ProviderBatchStore {
  constructor(private readonly db: Database) {}

  /**
   * What one task or scorer of a row has asked for. `data` is the outcome of a request that has one. With no `sends`, it
   * is that of an equal request.
   */
  requestsOf(
    ref: string,
    idx: number,
    slot: string,
  ): Promise<Pick<RequestRow, 'id' | 'state' | 'pass' | 'sends' | 'data'>[]> {
    const text = `select id, state, pass, sends, case when state in ('answered', 'used') then data end as data
      from batch_requests where ref = ? and idx = ? and slot = ?`;
    return execute(this.db, text, [ref, idx, slot]);
  }

  /** Replaces a request that an earlier pass has left unsent. */
  async enqueue(request: Omit<RequestRow, 'state' | 'batch' | 'sends' | 'lane'>, lane: BatchLane): Promise<void> {
    const row = { ...request, lane: JSON.stringify(lane), state: 'queued', batch: null, sends: 0 } as const;
    await insert(this.db, 'batch_requests', [row], REPLACE_QUEUED);
  }

  async markUsed(ref: string, idx: number, id: string): Promise<void> {
    const text = `update batch_requests set state = 'used' where ref = ? and idx = ? and id = ? and state = 'answered'`;
    await execute(this.db, text, [ref, idx, id]);
  }

  /** Those that are in a batch stay, since they are still to be paid for. */
  async drop(ref: string, idx: number, ids: string[]): Promise<void> {
    if (ids.length === 0) return;
    const text = `delete from batch_requests where ref = ? and idx = ? and state <> 'sent' and id in ${placeholders(ids.length)}`;
    await execute(this.db, text, [ref, idx, ...ids]);
  }

  /** Drops what earlier passes have left unsent. A row that still wants it asks again, with today's code. */
  async dropUnsent(ref: string, beforePass: number): Promise<void> {
    const stale = this.requests({ ref, state: 'queued' }).where('pass', '<', beforePass).select(['idx', 'id']);
    await deleteInPages((size) => this.delete({ ref }).where(sql<boolean>`(idx, id) in ${stale.limit(size)}`));
  }

  async queuedLanes(ref: string): Promise<BatchLane[]> {
    const rows = await this.requests({ ref, state: 'queued' }).select('lane').distinct().execute();
    return rows.map(({ lane }) => JSON.parse(lane) as BatchLane);
  }

  queued(ref: string, lane: BatchLane): AsyncIterable<RequestHead> {
    return this.heads(this.requests({ ref, state: 'queued', lane: JSON.stringify(lane) }).where(isFirstOfItsKey));
  }

  /** The requests of a batch that have no outcome yet. */
  sent(ref: string, batch: string): AsyncIterable<RequestHead> {
    return this.heads(this.requests({ ref, state: 'sent', batch }));
  }

  /** Those of these requests that the batch still has. */
  stillSent(ref: string, batch: string, keys: RequestKey[]): Promise<RequestHead[]> {
    return this.requests({ ref, state: 'sent', batch }).where(among(keys)).select(HEAD).execute();
  }

  /** The text of a batch's requests, but for those whose rows have been forgotten. */
  async *bodies(ref: string, batch: string): AsyncIterable<RequestKey & { body: string }> {
    const read = async (keys: RequestKey[]) => {
      const query = this.requests({ ref, batch }).where(among(keys)).select(['idx', 'id', 'data']).orderBy('idx');
      return (await query.execute()).flatMap(({ data, ...key }) => (data === null ? [] : { ...key, body: data }));
    };
    let [page, bytes]: [RequestKey[], number] = [[], 0];
    for await (const head of this.sent(ref, batch)) {
      page.push(head);
      bytes += head.bytes;
      if (bytes < BODY_PAGE_BYTES && page.length < HEAD_PAGE) continue;
      yield* await read(page);
      [page, bytes] = [[], 0];
    }
    if (page.length > 0) yield* await read(page);
  }

  async countBodies(ref: string, batch: string): Promise<number> {
    const requests = this.requests({ ref, state: 'sent', batch }).where('data', 'is not', null);
    return (await requests.select((row) => row.fn.countAll<number>().as('count')).executeTakeFirstOrThrow()).count;
  }

  /** A row that waits for this lane. */
  async rowOf(ref: string, lane: BatchLane): Promise<number | undefined> {
    const waiting = this.requests({ ref, lane: JSON.stringify(lane) }).where('state', 'in', ['queued', 'sent']);
    return (await waiting.where('data', 'is not', null).select('idx').limit(1).executeTakeFirst())?.idx;
  }

  /** Records a batch, and gives it its lane's queued requests up to `last`. */
  async draft(ref: string, batch: ProviderBatch, last: RequestKey): Promise<void> {
    await this.db.transaction().execute(async (transaction) => {
      const store = new ProviderBatchStore(transaction);
      await store.save(ref, batch);
      await store
        .update({ ref, state: 'queued', lane: JSON.stringify(batch.lane) })
        .set({ state: 'sent', batch: batch.key })
        .where(place, '<=', placeOf(last))
        .where(isFirstOfItsKey)
        .execute();
    });
  }

  /** Stores outcomes. A request without one is queued again. Nothing is kept for a row that has been forgotten. */
  settle(ref: string, batch: string, outcomes: (RequestKey & { data?: string | undefined })[]): Promise<void> {
    return this.db.transaction().execute(async (transaction) => {
      const store = new ProviderBatchStore(transaction);
      await store.delete({ ref, batch }).where(among(outcomes)).where('data', 'is', null).execute();
      const text = `update batch_requests set batch = null, sends = sends + 1, state = ?, data = coalesce(?, data)
        where ref = ? and idx = ? and id = ? and batch = ?`;
      for (const { idx, id, data = null } of outcomes) {
        if (data !== null) await execute(transaction, SHARE_OUTCOME, [data, ref, ref, idx, id, batch]);
        await execute(transaction, text, [data === null ? 'queued' : 'answered', data, ref, idx, id, batch]);
      }
    });
  }

  /** Queues the requests of a batch that never ran. */
  async release(ref: string, batch: string): Promise<void> {
    await this.delete({ ref, state: 'sent', batch }).where('data', 'is', null).execute();
    await this.update({ ref, state: 'sent', batch }).set({ state: 'queued', batch: null }).execute();
  }

  /** Makes due the parked rows that have nothing left to wait for, and gives their number. It cannot miss a reply. */
  async wakeRows(ref: string): Promise<number> {
    const now = databaseNow(this.db);
    const waiting = this.requests({ ref })
      .where('state', 'in', ['queued', 'sent'])
      .where('idx', '=', sql.ref<number>('parked_rows.idx'));
    const wake = this.db
      .updateTable('parked_rows')
      .set({ due_ms: now })
      .where((row) => row.and({ ref, awaited: PROVIDER_BATCH }))
      .where('due_ms', '>', now)
      .where((row) => row.not(row.exists(waiting.select('id'))));
    return Number((await givingWay(() => wake.executeTakeFirstOrThrow())).numUpdatedRows);
  }

  /** In the order in which they were made. */
  async list(ref: string): Promise<ProviderBatch[]> {
    const rows = await this.db.selectFrom('provider_batches').select('data').where('ref', '=', ref).execute();
    return rows.map(({ data }) => JSON.parse(data) as ProviderBatch).sort((a, b) => a.number - b.number);
  }

  async save(ref: string, batch: ProviderBatch): Promise<void> {
    const fields = { data: JSON.stringify(batch) };
    await this.db
      .insertInto('provider_batches')
      .values({ ref, key: batch.key, ...fields })
      .onConflict((conflict) => conflict.columns(['ref', 'key']).doUpdateSet(fields))
      .execute();
  }

  private async *heads(requests: ReturnType<typeof this.requests>): AsyncIterable<RequestHead> {
    const ordered = requests.select(HEAD).orderBy('idx').orderBy('id').limit(HEAD_PAGE);
    for (let query = ordered; ;) {
      const page = await query.execute();
      yield* page;
      const last = page[HEAD_PAGE - 1];
      if (last === undefined) return;
      query = ordered.where(place, '>', placeOf(last));
    }
  }

  private requests(filter: Partial<RequestRow>) {
    return this.db.selectFrom('batch_requests').where((row) => row.and(filter));
  }

  private update(filter: Partial<RequestRow>) {
    return this.db.updateTable('batch_requests').where((row) => row.and(filter));
  }

  private delete(filter: Partial<RequestRow>) {
    return this.db.deleteFrom('batch_requests').where((row) => row.and(filter));
  }
}

/** Erases the text of a row's requests and replies. One that is in a batch stays without it, so that its cost is counted. */
export async function eraseBatchRequests(db: Database, ref: string, idx: number): Promise<void> {
  const row = { ref, idx };
  await db
    .deleteFrom('batch_requests')
    .where((request) => request.and(row))
    .where('state', '<>', 'sent')
    .execute();
  await db
    .updateTable('batch_requests')
    .set({ data: null })
    .where((request) => request.and(row))
    .execute();
}
