import { hash } from 'node:crypto';
import { canonicalTraceId } from '../traces/ids';
import type { Database } from './database';
import { chunks, deleteInPages } from './pages';

const EVERY_MONITOR = '';

const hashOf = (traceId: string): string => hash('sha256', canonicalTraceId(traceId)).slice(0, 32);

/** The traces that must not be read again, each by a hash of its id. */
export class ForgottenTraceStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** Those of the ids that `forget` has named, or that have passed the `retention` of this monitor. */
  async among(traceIds: Iterable<string>, monitor = EVERY_MONITOR): Promise<Set<string>> {
    const forgotten = new Set<string>();
    for (const ids of chunks(traceIds)) {
      const rows = await this.select()
        .select('hash')
        .where('hash', 'in', ids.map(hashOf))
        .where('monitor', 'in', [EVERY_MONITOR, monitor])
        .execute();
      const hashes = new Set(rows.map((row) => row.hash));
      for (const id of hashes.size === 0 ? [] : ids) if (hashes.has(hashOf(id))) forgotten.add(id);
    }
    return forgotten;
  }

  async has(traceId: string, monitor: string): Promise<boolean> {
    return (await this.among([traceId], monitor)).size > 0;
  }

  /** For good, and for every monitor. The ids themselves are kept until {@link markErased}. */
  async add(traceIds: Iterable<string>): Promise<void> {
    for (const ids of chunks(new Map(Array.from(traceIds, (id) => [hashOf(id), id])).values())) {
      await this.db
        .insertInto('forgotten_traces')
        .values(ids.map((id) => ({ ...this.rowOf(id, EVERY_MONITOR), unerased_id: id })))
        .onConflict((conflict) =>
          conflict
            .columns(['namespace', 'hash', 'monitor'])
            .doUpdateSet((row) => ({ unerased_id: row.ref('excluded.unerased_id') })),
        )
        .execute();
    }
  }

  /** Like {@link add}, for sessions that hold a forgotten trace. Those traces lead an interrupted `forget` back to them. */
  addSessions(sessionIds: Iterable<string>): Promise<void> {
    return this.addAged(sessionIds, EVERY_MONITOR);
  }

  /** For one monitor, until they are pruned. */
  async addAged(traceIds: Iterable<string>, monitor: string): Promise<void> {
    for (const ids of chunks(traceIds)) {
      await this.db
        .insertInto('forgotten_traces')
        .values(ids.map((id) => this.rowOf(id, monitor)))
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }

  /** What an interrupted `forget` has left to do. It may have erased the attributes by which it found them. */
  async unerased(): Promise<string[]> {
    const rows = await this.select().select('unerased_id').where('unerased_id', 'is not', null).execute();
    return rows.flatMap((row) => row.unerased_id ?? []);
  }

  async markErased(traceIds: Iterable<string>): Promise<void> {
    for (const ids of chunks(traceIds)) {
      await this.db
        .updateTable('forgotten_traces')
        .set({ unerased_id: null })
        .where('namespace', '=', this.namespace)
        .where('hash', 'in', ids.map(hashOf))
        .execute();
    }
  }

  /** Only those of `retention` expire. If a window reads such a trace again, it erases it again as it ends. */
  pruneAged(before: number, monitor?: string): Promise<number> {
    const old = this.select()
      .where((row) => row.and({ monitor }))
      .where('monitor', '<>', EVERY_MONITOR)
      .where('created_ms', '<', before);
    return deleteInPages((size) =>
      this.db
        .deleteFrom('forgotten_traces')
        .where('namespace', '=', this.namespace)
        .where((row) =>
          row(
            row.refTuple('hash', 'monitor'),
            'in',
            old.select(['hash', 'monitor']).limit(size).$asTuple('hash', 'monitor'),
          ),
        ),
    );
  }

  private rowOf(traceId: string, monitor: string) {
    return { namespace: this.namespace, hash: hashOf(traceId), monitor, created_ms: Date.now() };
  }

  private select() {
    return this.db.selectFrom('forgotten_traces').where('namespace', '=', this.namespace);
  }
}

/** Stands for the traces of runs that an older version deleted. */
const ANY_TRACE = '';

/** Leads `forget` from a trace to the evaluations whose cached replies may quote it, once their runs are deleted. */
export class CachedTraceStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  async add(key: string, traceIds: Iterable<string>): Promise<void> {
    for (const ids of chunks(traceIds)) {
      await this.db
        .insertInto('cached_traces')
        .values(ids.map((id) => ({ namespace: this.namespace, hash: hashOf(id), key })))
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }

  async keysWith(traceIds: string[]): Promise<Set<string>> {
    const keys = new Set<string>();
    for (const hashes of chunks([ANY_TRACE, ...traceIds.map(hashOf)])) {
      const rows = this.db.selectFrom('cached_traces').select('key').where('namespace', '=', this.namespace);
      for (const { key } of await rows.where('hash', 'in', hashes).execute()) keys.add(key);
    }
    return keys;
  }

  /** For an evaluation that has no cached reply left. */
  async clear(key: string): Promise<void> {
    await this.db
      .deleteFrom('cached_traces')
      .where((row) => row.and({ namespace: this.namespace, key }))
      .execute();
  }
}
