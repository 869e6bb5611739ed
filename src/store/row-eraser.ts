import { randomUUID } from 'node:crypto';
import type { Row } from '../datasets/row';
import { payloadWithoutText, rowWithoutText } from '../runs/forgotten';
import type { ResultPayload } from '../runs/result';
import type { Database } from './database';
import { Notes } from './notes';
import { givingWay } from './pages';
import { eraseBatchRequests } from './provider-batches';

/** Takes the text out of a run's rows, and leaves their scores and counts. */
export class RowEraser {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** Changes whenever a row is erased. A run's own record does not, as its age must not start again. */
  revision(): Promise<string | undefined> {
    return this.notes(this.db).get('revision');
  }

  /** Erases the row, its results and its evidence together. It is safe to repeat. */
  erase(ref: string, index: number): Promise<void> {
    const place = { ref, idx: index };
    return givingWay(async () => {
      const stored = await this.db
        .selectFrom('run_rows')
        .select('data')
        .where((row) => row.and(place))
        .executeTakeFirst();
      if (stored === undefined) return;
      const data = JSON.stringify(rowWithoutText(JSON.parse(stored.data) as Row));

      await this.db.transaction().execute(async (transaction) => {
        // A write comes first, since SQLite does not wait for the lock in a transaction that has already read.
        await transaction
          .updateTable('run_rows')
          .set({ data })
          .where((row) => row.and(place))
          .execute();
        await eraseResults(transaction, ref, index);
        await eraseBatchRequests(transaction, ref, index);
        await this.notes(transaction).set('revision', randomUUID());
      });
    });
  }

  private notes(db: Database): Notes<string> {
    return new Notes(db, this.namespace, 'erasures');
  }
}

async function eraseResults(db: Database, ref: string, idx: number): Promise<void> {
  const results = await db
    .selectFrom('results')
    .select(['slot', 'payload'])
    .where((row) => row.and({ ref, idx }))
    .execute();
  const files = new Set<string>();
  for (const { slot, payload } of results) {
    const whole = JSON.parse(payload) as ResultPayload;
    for (const { sha256 } of whole.evidence ?? []) files.add(sha256);
    await db
      .updateTable('results')
      .set({ payload: JSON.stringify(payloadWithoutText(whole)) })
      .where((row) => row.and({ ref, idx, slot }))
      .execute();
  }
  for (const sha256 of files) {
    // A file is kept once for all the rows that left it.
    const otherRows = db
      .selectFrom('results')
      .select('idx')
      .where('ref', '=', ref)
      .where('payload', 'like', `%${sha256}%`);
    await db
      .deleteFrom('blobs')
      .where((row) => row.and({ ref, sha256 }))
      .where((row) => row.not(row.exists(otherRows)))
      .execute();
  }
}
