import { randomBytes } from 'node:crypto';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Row } from '../datasets/row';
import type { Range } from '../steps/contracts';
import type { Database } from './database';
import { dataPages, deleteInPages } from './pages';
import { execute, insert } from './statements';
import type { Tables } from './tables';

const MAX_BATCH_ROWS = 500;
const MAX_BATCH_CHARS = 4 * 1024 * 1024;
/** One file may take 50 MiB. */
const BLOBS_AT_ONCE = 10;

/** Snapshots of datasets. Rows are written under a draft ref, which nothing can reach until a run takes it. */
export class RowStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  async newDraft(runId: string): Promise<string> {
    const ref = randomBytes(9).toString('base64url');
    await this.db.insertInto('drafts').values({ namespace: this.namespace, run_id: runId, ref }).execute();
    return ref;
  }

  /** Gives the number of rows written. An index that is taken keeps its row. */
  async append(ref: string, rows: AsyncIterable<Row> | Iterable<Row>): Promise<number> {
    let batch: Tables['run_rows'][] = [];
    let chars = 0;
    let count = 0;
    const flush = async (): Promise<void> => {
      await insert(this.db, 'run_rows', batch, 'on conflict do nothing');
      [batch, chars] = [[], 0];
      // SQLite answers at once, so a long load would otherwise starve heartbeats.
      await yieldToEventLoop();
    };
    for await (const row of rows) {
      const data = JSON.stringify(row);
      batch.push({ ref, idx: row.index, data });
      chars += data.length;
      count++;
      if (batch.length >= MAX_BATCH_ROWS || chars >= MAX_BATCH_CHARS) await flush();
    }
    if (batch.length > 0) await flush();
    return count;
  }

  drafts(): Promise<{ runId: string; ref: string }[]> {
    return this.db
      .selectFrom('drafts')
      .select(['run_id as runId', 'ref'])
      .where('namespace', '=', this.namespace)
      .execute();
  }

  /** Deletes one draft, or all that attempts to load this run have left. The run's own snapshot is safe from it. */
  async discardDrafts(runId: string, only?: string): Promise<void> {
    const drafts = this.db
      .selectFrom('drafts')
      .select('ref')
      .where('namespace', '=', this.namespace)
      .where('run_id', '=', runId);
    const refs = only === undefined ? (await drafts.execute()).map(({ ref }) => ref) : [only];
    const run = await this.db
      .selectFrom('runs')
      .select('ref')
      .where('namespace', '=', this.namespace)
      .where('id', '=', runId)
      .executeTakeFirst();
    for (const ref of refs) {
      if (ref !== run?.ref) await this.deleteAll(ref);
      await this.db
        .deleteFrom('drafts')
        .where('namespace', '=', this.namespace)
        .where('run_id', '=', runId)
        .where('ref', '=', ref)
        .execute();
    }
  }

  async count(ref: string): Promise<number> {
    const { rows } = await this.db
      .selectFrom('run_rows')
      .select((row) => row.fn.countAll<number>().as('rows'))
      .where('ref', '=', ref)
      .executeTakeFirstOrThrow();
    return rows;
  }

  /** Unrendered, in order. */
  async read(ref: string, { from, to }: Range): Promise<Row[]> {
    const text = 'select data from run_rows where ref = ? and idx >= ? and idx < ? order by idx';
    const rows = await execute<{ data: string }>(this.db, text, [ref, from, to]);
    return rows.map(({ data }) => JSON.parse(data) as Row);
  }

  /** The pages in which to read a range's rows and their results, so that memory stays bounded. */
  pages(ref: string, range: Range): AsyncGenerator<Range, undefined> {
    return dataPages(this.db, ref, range);
  }

  async *stream(ref: string, total: number): AsyncIterable<Row> {
    for await (const page of this.pages(ref, { from: 0, to: total })) yield* await this.read(ref, page);
  }

  private async deleteAll(ref: string): Promise<void> {
    for (const table of ['claims', 'parked_rows', 'batch_requests', 'results', 'deliveries', 'run_rows'] as const) {
      const rows = this.db.selectFrom(table).select('idx').where('ref', '=', ref).orderBy('idx');
      await deleteInPages((size) =>
        this.db.deleteFrom(table).where('ref', '=', ref).where('idx', 'in', rows.limit(size)),
      );
    }
    for (const table of ['passes', 'provider_batches'] as const)
      await this.db.deleteFrom(table).where('ref', '=', ref).execute();
    const files = this.db.selectFrom('blobs').select('sha256').where('ref', '=', ref);
    await deleteInPages(
      (size) => this.db.deleteFrom('blobs').where('ref', '=', ref).where('sha256', 'in', files.limit(size)),
      BLOBS_AT_ONCE,
    );
  }
}
