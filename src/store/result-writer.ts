import { randomBytes } from 'node:crypto';
import { CompiledQuery, sql } from 'kysely';
import type { Database } from './database';
import type { Tables } from './tables';

type ResultRow = Tables['results'];

interface Write {
  row: ResultRow;
  resolve: (won: boolean) => void;
  reject: (error: unknown) => void;
}

const MAX_BATCH_ROWS = 64;
const MAX_BATCH_CHARS = 8 * 1024 * 1024;

const REPLACED = [
  'state',
  'score',
  'cause',
  'pass',
  'faults',
  'throttles',
  'pass_tokens',
  'write_id',
  'config_hash',
  'payload',
] as const;
export const SUMMED = [
  'input_tokens',
  'output_tokens',
  'usd',
  'saved_usd',
  'calls_made',
  'calls_reused',
  'calls_unpriced',
] as const;
const COLUMNS = ['ref', 'idx', 'slot', ...SUMMED, ...REPLACED] as const;

// The first success stands for good, and a straggler cannot reopen the error that ended its pass.
const STANDS = `(results.state in ('done', 'skipped') or (results.state = 'error' and excluded.state = 'retrying' and results.pass >= excluded.pass))`;

// `usd` is null while no call has a price.
const sumOf = (column: string): string =>
  `coalesce(results.${column} + excluded.${column}, results.${column}, excluded.${column})`;

// Spending adds up even when the write loses, since it was paid. The `where` makes a repeated write harmless.
const ON_CONFLICT = `on conflict (ref, idx, slot) do update set
  ${SUMMED.map((column) => `${column} = ${sumOf(column)}`).join(', ')},
  ${REPLACED.map((column) => `${column} = case when ${STANDS} then results.${column} else excluded.${column} end`).join(', ')}
  where results.write_id <> excluded.write_id
  returning write_id`;

const writerId = randomBytes(6).toString('base64url');
let writes = 0;

export const newWriteId = (): string => writerId + (writes++).toString(36);

/** Commits the checkpoints of concurrent rows together. Each caller still waits for its own commit. */
export class ResultWriter {
  private queue: Write[] = [];
  private flushing = false;
  private readonly statements: string[] = [];

  constructor(private readonly db: Database) {}

  /** Resolves to true when this write is certainly the one that stands. */
  write(row: ResultRow): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.queue.push({ row, resolve, reject });
      if (this.flushing) return;
      this.flushing = true;
      setImmediate(() => void this.flush());
    });
  }

  private async flush(): Promise<void> {
    while (this.queue.length > 0) {
      const batch = this.takeBatch();
      try {
        const values = [];
        for (const { row } of batch) for (const column of COLUMNS) values.push(row[column]);
        const query = CompiledQuery.raw(this.statementFor(batch.length), values);
        const { rows } = await this.db.executeQuery<Pick<ResultRow, 'write_id'>>(query);
        const standing = new Set(rows.map(({ write_id }) => write_id));
        for (const { row, resolve } of batch) resolve(standing.has(row.write_id));
      } catch (error) {
        for (const { reject } of batch) reject(error);
      }
    }
    this.flushing = false;
  }

  /** Building the statement for each batch would take longer than the database takes to run it. */
  private statementFor(rows: number): string {
    const tuple = sql`(${sql.join(COLUMNS.map(() => null))})`;
    return (this.statements[rows] ??= sql`insert into results (${sql.raw(COLUMNS.join(', '))})
      values ${sql.join(Array<typeof tuple>(rows).fill(tuple))} ${sql.raw(ON_CONFLICT)}`.compile(this.db).sql);
  }

  /** One statement may touch a key only once, and must touch keys in order lest two workers deadlock. */
  private takeBatch(): Write[] {
    const batch = new Map<string, Write>();
    let chars = 0;
    this.queue = this.queue.filter((write) => {
      const key = `${write.row.ref} ${write.row.idx} ${write.row.slot}`;
      if (batch.has(key) || batch.size >= MAX_BATCH_ROWS || chars >= MAX_BATCH_CHARS) return true;
      batch.set(key, write);
      chars += write.row.payload.length;
      return false;
    });
    return [...batch].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, write]) => write);
  }
}
