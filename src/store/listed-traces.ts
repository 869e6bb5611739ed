import { hash } from 'node:crypto';
import type { TimeRange } from '../runs/window';
import type { Database } from './database';
import { Notes } from './notes';
import { chunks, deleteInPages } from './pages';

/** Where a monitor looks for late traces. */
export interface LateSearch {
  /** The trace time that its live windows have listed, in order. */
  ranges: TimeRange[];
  /** The rate at which they sampled it. */
  sampleRate: number;
  /** The next search is made by the first window that ends at this time or later. */
  dueAt: number;
}

const hashOf = (traceId: string): string => hash('sha256', traceId).slice(0, 16);

/** The traces that a monitor's recent windows have had before them, each by a hash of its id. Any other came late. */
export class ListedTraceStore {
  /** By monitor. */
  readonly searches;

  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {
    this.searches = new Notes<LateSearch>(db, namespace, 'late-searches');
  }

  async add(monitor: string, traceIds: Iterable<string>, windowEnd: number): Promise<void> {
    const common = { namespace: this.namespace, monitor, window_end_ms: windowEnd };
    // One order for all writers, or two windows could deadlock in PostgreSQL.
    for (const hashes of chunks([...new Set(Array.from(traceIds, hashOf))].sort())) {
      await this.db
        .insertInto('listed_traces')
        .values(hashes.map((hash) => ({ ...common, hash })))
        .onConflict((conflict) =>
          conflict
            .columns(['namespace', 'monitor', 'hash'])
            .doUpdateSet({ window_end_ms: windowEnd })
            .where('listed_traces.window_end_ms', '<', windowEnd),
        )
        .execute();
    }
  }

  async unlisted(monitor: string, traceIds: string[]): Promise<string[]> {
    const unlisted: string[] = [];
    for (const ids of chunks(traceIds)) {
      const rows = await this.select(monitor).where('hash', 'in', ids.map(hashOf)).execute();
      const listed = new Set(rows.map((row) => row.hash));
      unlisted.push(...ids.filter((id) => !listed.has(hashOf(id))));
    }
    return unlisted;
  }

  /** Drops those of windows that ended before that time. */
  async prune(monitor: string, before: number): Promise<void> {
    const old = this.select(monitor).where('window_end_ms', '<', before);
    await deleteInPages((size) =>
      this.db
        .deleteFrom('listed_traces')
        .where((row) => row.and({ namespace: this.namespace, monitor }))
        .where('hash', 'in', old.limit(size)),
    );
  }

  private select(monitor: string) {
    return this.db
      .selectFrom('listed_traces')
      .select('hash')
      .where((row) => row.and({ namespace: this.namespace, monitor }));
  }
}
