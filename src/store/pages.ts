import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { type DeleteResult, sql } from 'kysely';
import type { Range } from '../steps/contracts';
import type { Database } from './database';

/** The most rows that are read at once with their data. */
const DATA_PAGE = 25;
/** Each row in progress holds a page, and one row with its output may take 16 MiB. */
const DATA_PAGE_BYTES = 256 * 1024;
/** Rows whose sizes are looked up at once. */
const SIZE_PAGE = 250;

/** Rows read at once without their data. */
export const HEAD_PAGE = 1000;

export function* pages({ from, to }: Range, size: number): Iterable<Range> {
  for (let start = from; start < to; start += size) yield { from: start, to: Math.min(start + size, to) };
}

/** Joins rising indexes that follow each other, so that their rows can be read together. */
export function rangesOf(indexes: number[]): Range[] {
  const ranges: Range[] = [];
  for (const index of indexes) {
    const last = ranges.at(-1);
    if (last?.to === index) last.to++;
    else ranges.push({ from: index, to: index + 1 });
  }
  return ranges;
}

/** Records that one statement names or deletes. */
const STATEMENT_PAGE = 500;

export function* chunks<Item>(items: Iterable<Item>): Iterable<Item[]> {
  const all = [...items];
  for (const { from, to } of pages({ from: 0, to: all.length }, STATEMENT_PAGE)) yield all.slice(from, to);
}

/**
 * Makes one of a long series of writes, and then pauses for as long as it took. SQLite has no queue for its lock, so
 * another process gets it only by trying at a moment when it is free.
 */
export async function givingWay<Value>(write: () => Promise<Value>): Promise<Value> {
  const start = performance.now();
  const value = await write();
  const tookMs = performance.now() - start;
  await (tookMs < 1 ? setImmediate() : sleep(tookMs));
  return value;
}

/** Repeats a statement that deletes up to `size` records, until none is left. Gives their number. */
export async function deleteInPages(
  statement: (size: number) => { executeTakeFirstOrThrow(): Promise<DeleteResult> },
  size = STATEMENT_PAGE,
): Promise<number> {
  for (let deleted = 0; ;) {
    const { numDeletedRows } = await givingWay(() => statement(size).executeTakeFirstOrThrow());
    deleted += Number(numDeletedRows);
    if (numDeletedRows < size) return deleted;
  }
}

/** Splits a range into pages whose rows and results are small enough to read at once. A large row is a page by itself. */
export async function* dataPages(db: Database, ref: string, range: Range): AsyncGenerator<Range, undefined> {
  for (const { from, to } of pages(range, SIZE_PAGE)) {
    const sizes = to - from > 1 ? await readSizes(db, ref, { from, to }) : new Map<number, number>();
    let start = from;
    let bytes = 0;
    for (let index = from; index < to; index++) {
      const size = sizes.get(index) ?? 0;
      if (index > start && (index - start === DATA_PAGE || bytes + size > DATA_PAGE_BYTES)) {
        yield { from: start, to: index };
        [start, bytes] = [index, 0];
      }
      bytes += size;
    }
    yield { from: start, to };
  }
}

/** Both databases know a value's `octet_length` without reading the value. */
async function readSizes(db: Database, ref: string, { from, to }: Range): Promise<Map<number, number>> {
  const within = sql`ref = ${ref} and idx >= ${from} and idx < ${to}`;
  const { rows } = await sql<{ idx: number; bytes: number }>`
    select idx, sum(bytes) as bytes from (
      select idx, octet_length(data) as bytes from run_rows where ${within}
      union all select idx, octet_length(payload) from results where ${within}
    ) as sizes group by idx`.execute(db);
  return new Map(rows.map(({ idx, bytes }) => [idx, bytes]));
}
