import type { Database } from './database';
import { chunks, deleteInPages } from './pages';

/** The copies of traces that monitors made under the default retention. No other copy expires unasked. */
export class ExpiringCopyStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /**
   * @param expiresAt With none, each goes when the store has no span of its trace left.
   * @param lastTraceId For a session, the trace that decides that.
   */
  async add(
    monitor: string,
    runId: string,
    traceIds: string[],
    expiresAt?: number,
    lastTraceId?: string,
  ): Promise<void> {
    const common = { namespace: this.namespace, monitor, run_id: runId, expires_ms: expiresAt ?? null };
    for (const ids of chunks(traceIds)) {
      await this.db
        .insertInto('expiring_copies')
        .values(ids.map((id) => ({ ...common, trace_id: id, last_trace_id: lastTraceId ?? id })))
        .onConflict((conflict) =>
          conflict.columns(['namespace', 'run_id', 'trace_id']).doUpdateSet({ monitor, expires_ms: common.expires_ms }),
        )
        .execute();
    }
  }

  /** The runs that have copies whose time is up by then, or whose spans are gone. */
  async runsDue(by: number | 'spans'): Promise<{ runId: string; monitor: string }[]> {
    return this.due(by).select(['run_id as runId', 'monitor']).distinct().execute();
  }

  async tracesDue(runId: string, by: number | 'spans'): Promise<string[]> {
    const rows = await this.due(by).select('trace_id').where('run_id', '=', runId).execute();
    return rows.map((row) => row.trace_id);
  }

  async remove(runId: string, traceIds: string[]): Promise<void> {
    for (const ids of chunks(traceIds))
      await this.deleter().where('run_id', '=', runId).where('trace_id', 'in', ids).execute();
  }

  /** Lets the monitor's copies stay. */
  async keepAll(monitor: string): Promise<void> {
    const keys = this.select().select(['run_id', 'trace_id']).where('monitor', '=', monitor);
    await deleteInPages((size) =>
      this.deleter().where((row) =>
        row(row.refTuple('run_id', 'trace_id'), 'in', keys.limit(size).$asTuple('run_id', 'trace_id')),
      ),
    );
  }

  /** A trace that a person has annotated is never due. */
  private due(by: number | 'spans') {
    const unannotated = this.select().where((row) =>
      row.not(
        row.exists(
          row
            .selectFrom('annotations as a')
            .select('a.id')
            .where('a.namespace', '=', this.namespace)
            .whereRef('a.row_id', '=', 'expiring_copies.trace_id')
            .whereRef('a.key', '=', 'expiring_copies.monitor'),
        ),
      ),
    );
    if (by !== 'spans') return unannotated.where('expires_ms', '<=', by);
    return unannotated
      .where('expires_ms', 'is', null)
      .where((row) =>
        row.not(
          row.exists(
            row
              .selectFrom('trace_records as r')
              .select('r.id')
              .where('r.namespace', '=', this.namespace)
              .whereRef('r.trace_id', '=', 'expiring_copies.last_trace_id'),
          ),
        ),
      );
  }

  private select() {
    return this.db.selectFrom('expiring_copies').where('namespace', '=', this.namespace);
  }

  private deleter() {
    return this.db.deleteFrom('expiring_copies').where('namespace', '=', this.namespace);
  }
}
