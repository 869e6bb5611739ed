import { sql } from 'kysely';
import {
  CHECKPOINT_PREFIX,
  ownerOf,
  type Result,
  type ResultHead,
  type ResultPayload,
  type ResultState,
  type Slots,
  TASK_SLOT,
} from '../runs/result';
import { type Charges, NO_CHARGES, paidCall } from '../runs/spending';
import type { Range } from '../steps/contracts';
import type { Database } from './database';
import { ResultWrite, SUMMED, writeResults } from './result-writer';
import { sumCharges } from './spending';
import { execute } from './statements';
import type { Tables } from './tables';

const HEAD = ['idx', 'slot', 'state', 'score', 'cause', 'pass', ...SUMMED] as const;

/** A label lies in the payload, where it is masked and erased like a reason. Only the payloads that have one, or pairwise marks, are fetched. */
const LABELLED = sql<
  string | null
>`case when score is null then null when payload like '%"label":%' or payload like '%"pairwise":%' then payload end`;

/** The checkpoints of tasks and scorers. */
export class ResultStore {
  constructor(private readonly db: Database) {}

  /** Commits a result outside any pass, and gives the one that stands, which may be an earlier success. */
  async checkpoint(ref: string, index: number, result: Result): Promise<Result> {
    const write = new ResultWrite(ref, index, result);
    await this.write([write]);
    return this.standing(write);
  }

  /** For results outside any pass. A pass's own go through `claims.exchange`, which counts them toward the budgets. */
  async write(writes: ResultWrite[]): Promise<void> {
    await writeResults(this.db, writes);
  }

  /** What the slot holds after this write. */
  async standing({ row, hasWon }: ResultWrite): Promise<Result> {
    if (hasWon) return toResult(row);
    const { ref, idx, slot } = row;
    const standing = this.db
      .selectFrom('results')
      .selectAll()
      .where((result) => result.and({ ref, idx, slot }));
    return toResult(await standing.executeTakeFirstOrThrow());
  }

  charges(ref: string): Promise<Charges> {
    return sumCharges(this.db, ref);
  }

  /** Deletes a monitor's reading of a trace and its skips, and makes its scores due again. What they cost stays. */
  async forgetReading(ref: string, index: number): Promise<void> {
    // The scores go first, so that none can outlive its reading.
    await this.db
      .updateTable('results')
      .set({ state: 'retrying', score: null })
      .where((row) => row.and({ ref, idx: index, state: 'done' }))
      .where('slot', '<>', TASK_SLOT)
      .execute();
    await this.db
      .deleteFrom('results')
      .where((row) => row.and({ ref, idx: index }))
      .where((row) => row.or([row('slot', '=', TASK_SLOT), row('state', '=', 'skipped')]))
      .execute();
  }

  /** By row index. Rows with no result are absent. */
  async read(ref: string, { from, to }: Range): Promise<Map<number, Slots>> {
    const text = 'select * from results where ref = ? and idx >= ? and idx < ? order by idx';
    return byRow(await execute<Tables['results']>(this.db, text, [ref, from, to]), toResult);
  }

  /** Like {@link read}, without the payloads, which can be large. */
  async readHeads(ref: string, range: Range): Promise<Map<number, Slots<ResultHead>>> {
    const rows = await this.within(ref, range).select(HEAD).select(LABELLED.as('labelled')).execute();
    return byRow(rows, (row) =>
      toHead(row, row.labelled === null ? undefined : (JSON.parse(row.labelled) as ResultPayload)),
    );
  }

  /** Whether any score may have a label. */
  async hasLabels(ref: string): Promise<boolean> {
    const labelled = this.db.selectFrom('results').select('idx').where('ref', '=', ref).where(LABELLED, 'is not', null);
    return (await labelled.limit(1).executeTakeFirst()) !== undefined;
  }

  /** Whether a pass has a success in this slot of any row, other than a reused one. For a task, one of its checkpoints counts too. */
  async hasSuccess(ref: string, pass: number, slot: string): Promise<boolean> {
    const success = await this.db
      .selectFrom('results')
      .select('idx')
      .where((row) => row.and({ ref, pass, state: 'done', calls_reused: 0 }))
      .where((row) =>
        slot === TASK_SLOT
          ? row('slot', '=', slot).or('slot', 'like', `${CHECKPOINT_PREFIX}%`)
          : row('slot', '=', slot),
      )
      .limit(1)
      .executeTakeFirst();
    return success !== undefined;
  }

  /** The slots of the task and the scorers that have paid for a call in these rows. */
  async payersIn(ref: string, range: Range): Promise<Set<string>> {
    const paid = await this.within(ref, range).clearSelect().select('slot').where('calls_made', '>', 0).execute();
    return new Set(paid.map(({ slot }) => ownerOf(slot)));
  }

  private within(ref: string, { from, to }: Range) {
    return this.db
      .selectFrom('results')
      .where('ref', '=', ref)
      .where('idx', '>=', from)
      .where('idx', '<', to)
      .orderBy('idx');
  }
}

function toHead(row: Pick<Tables['results'], (typeof HEAD)[number]>, payload?: ResultPayload): ResultHead {
  return {
    slot: row.slot,
    state: row.state as ResultState,
    score: row.score,
    cause: row.cause,
    label: payload?.label,
    pairwise: payload?.pairwise,
    pass: row.pass,
    usage: { inputTokens: row.input_tokens, outputTokens: row.output_tokens },
    charges: chargesOf(row),
  };
}

function chargesOf(row: Pick<Tables['results'], (typeof SUMMED)[number]>): Charges {
  const { usd, saved_usd: savedUsd, calls_made: made, calls_reused: reused, calls_unpriced: unpriced } = row;
  const { calls_unanswered: unanswered } = row;
  if (made + reused + unanswered > 0) return { usd, savedUsd, made, reused, unpriced, unanswered };
  // Version 0.1 counted only tokens, which must not pass for free.
  return row.input_tokens + row.output_tokens > 0 ? paidCall(undefined) : NO_CHARGES;
}

export function toResult(row: Tables['results']): Result {
  const payload = JSON.parse(row.payload) as ResultPayload;
  return Object.assign(toHead(row, payload), {
    faults: row.faults,
    throttles: row.throttles,
    passTokens: row.pass_tokens,
    payload,
  });
}

function byRow<Stored extends { idx: number }, Value extends ResultHead>(
  rows: Stored[],
  convert: (row: Stored) => Value,
): Map<number, Slots<Value>> {
  const grouped = new Map<number, Slots<Value>>();
  for (const row of rows) {
    const value = convert(row);
    grouped.set(row.idx, (grouped.get(row.idx) ?? new Map<string, Value>()).set(value.slot, value));
  }
  return grouped;
}
