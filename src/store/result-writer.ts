import { randomBytes } from 'node:crypto';
import { maskPayload } from '../runs/masking';
import type { Result } from '../runs/result';
import type { Database } from './database';
import { insert } from './statements';
import type { Tables } from './tables';

type ResultRow = Tables['results'];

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
  'calls_unanswered',
] as const;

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
  returning idx, slot, write_id`;

const writerId = randomBytes(6).toString('base64url');
let writeCount = 0;

/** A result on its way into its slot, whose spending it adds to. It is safe to write again after a lost connection. */
export class ResultWrite {
  readonly row: ResultRow;
  /** Set when it is certainly the result that stands. */
  hasWon = false;

  constructor(
    ref: string,
    index: number,
    readonly result: Result,
  ) {
    this.row = {
      ref,
      idx: index,
      slot: result.slot,
      state: result.state,
      score: result.score,
      cause: result.cause,
      pass: result.pass,
      faults: result.faults,
      throttles: result.throttles,
      pass_tokens: result.passTokens,
      input_tokens: result.usage.inputTokens,
      output_tokens: result.usage.outputTokens,
      usd: result.charges.usd,
      saved_usd: result.charges.savedUsd,
      calls_made: result.charges.made,
      calls_reused: result.charges.reused,
      calls_unpriced: result.charges.unpriced,
      calls_unanswered: result.charges.unanswered,
      write_id: writerId + (writeCount++).toString(36),
      payload: JSON.stringify(maskPayload(result.payload)),
    };
  }
}

const keyOf = ({ idx, slot }: Pick<ResultRow, 'idx' | 'slot'>): string => `${idx} ${slot}`;

/** Writes results of one run, and gives those that had not been written before. */
export async function writeResults(db: Database, writes: ResultWrite[]): Promise<ResultWrite[]> {
  const written: ResultWrite[] = [];
  for (const batch of batchesOf(writes)) {
    const given = batch.map(([, { row }]) => row);
    const rows = await insert<'results', Pick<ResultRow, 'idx' | 'slot' | 'write_id'>>(
      db,
      'results',
      given,
      ON_CONFLICT,
    );
    const standing = new Map(rows.map((row) => [keyOf(row), row.write_id]));
    for (const [key, write] of batch) {
      write.hasWon = standing.get(key) === write.row.write_id;
      if (standing.has(key)) written.push(write);
    }
  }
  return written;
}

/** One statement may touch a key only once, and must touch keys in order lest two workers deadlock. */
function* batchesOf(writes: ResultWrite[]): Iterable<[string, ResultWrite][]> {
  for (let left = writes; left.length > 0;) {
    const batch = new Map<string, ResultWrite>();
    let chars = 0;
    left = left.filter((write) => {
      const key = keyOf(write.row);
      if (batch.has(key) || batch.size >= MAX_BATCH_ROWS || chars >= MAX_BATCH_CHARS) return true;
      batch.set(key, write);
      chars += write.row.payload.length;
      return false;
    });
    yield [...batch].sort(([a], [b]) => (a < b ? -1 : 1));
  }
}
