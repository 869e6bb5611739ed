import { sql } from 'kysely';
import { redactData } from '../errors/secrets';
import { FORGOTTEN, payloadWithoutText } from '../runs/forgotten';
import type { ResultPayload } from '../runs/result';
import type { Database } from './database';
import { chunks, deleteInPages, givingWay } from './pages';

export interface TraceScore {
  score: number;
  /** With a hash of the spans that were scored, unless an older version made it. */
  payload: Partial<ResultPayload> & { spansHash?: string };
  /** The run that made it. */
  runId: string;
}

interface ScoreKey {
  monitor: string;
  traceId: string;
  slot: string;
}

export interface UnsentScore extends Pick<ScoreKey, 'traceId' | 'slot'> {
  storedSlot: string;
  contentHash?: string;
}

/** A trace's first score is kept under its slot. Later ones add their content's hash. */
const LATER_SCORE = / [0-9a-f]{64}$/;

/** A monitor's scores across all its runs: one per trace, scorer, scorer version, and input and output. */
export class TraceScoreStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** By slot. */
  async read(monitor: string, traceId: string): Promise<Map<string, TraceScore[]>> {
    const rows = await this.db
      .selectFrom('trace_scores')
      .select(['slot', 'score', 'payload', 'run_id'])
      .where((row) => row.and({ namespace: this.namespace, monitor, trace_id: traceId }))
      .execute();
    const bySlot = new Map<string, TraceScore[]>();
    for (const row of rows) {
      const slot = row.slot.replace(LATER_SCORE, '');
      bySlot.set(slot, [...(bySlot.get(slot) ?? []), toScore(row)]);
    }
    return bySlot;
  }

  /** Keeps a score that is already there for the same input and output, and gives the one that stands. */
  async claim(key: ScoreKey, own: TraceScore & { payload: { contentHash: string } }): Promise<TraceScore> {
    const { contentHash } = own.payload;
    const first = await this.insert(key, own);
    if (first.payload.contentHash === contentHash) return first;
    return this.insert({ ...key, slot: `${key.slot} ${contentHash}` }, own);
  }

  /** The scores of these traces that a destination has yet to take, under any of its marks. */
  async unsent(monitor: string, traceIds: string[], ...marks: string[]): Promise<UnsentScore[]> {
    const rows = await this.db
      .selectFrom('trace_scores')
      .select(['trace_id', 'slot', 'score', 'payload', 'run_id'])
      .where((row) => row.and({ namespace: this.namespace, monitor }))
      .where('trace_id', 'in', traceIds)
      .where((row) => row.and(marks.map((mark) => row('sent_to', 'not like', `%[${mark}]%`))))
      .execute();
    return rows.map((row) => ({
      traceId: row.trace_id,
      slot: row.slot.replace(LATER_SCORE, ''),
      storedSlot: row.slot,
      contentHash: toScore(row).payload.contentHash,
    }));
  }

  async markSent(monitor: string, scores: UnsentScore[], destination: string): Promise<void> {
    for (const slot of new Set(scores.map(({ storedSlot }) => storedSlot))) {
      const traceIds = scores.filter(({ storedSlot }) => storedSlot === slot).map(({ traceId }) => traceId);
      await this.db
        .updateTable('trace_scores')
        .set({ sent_to: sql`sent_to || ${`[${destination}]`}` })
        .where((row) => row.and({ namespace: this.namespace, monitor, slot }))
        .where('trace_id', 'in', traceIds)
        .execute();
    }
  }

  async monitors(): Promise<string[]> {
    return (await this.select().select('monitor').distinct().execute()).map(({ monitor }) => monitor);
  }

  async countReasons(monitor: string, traceIds: Iterable<string>): Promise<number> {
    let count = 0;
    for (const ids of chunks(traceIds)) count += (await this.withText(monitor, ids)).length;
    return count;
  }

  /**
   * The scores stay. Gives the number that had a reason.
   *
   * @param madeBy Takes only the scores that this run made.
   */
  async eraseReasons(monitor: string, traceIds: Iterable<string>, madeBy?: string): Promise<number> {
    let count = 0;
    for (const ids of chunks(traceIds)) {
      for (const { trace_id, slot, payload } of await this.withText(monitor, ids, madeBy)) {
        const update = this.db
          .updateTable('trace_scores')
          .set({ payload: JSON.stringify(payloadWithoutText(payload)) })
          .where((row) => row.and({ namespace: this.namespace, monitor, trace_id, slot }));
        await givingWay(() => update.execute());
        count++;
      }
    }
    return count;
  }

  async countOld(before: number, monitor?: string): Promise<number> {
    const old = this.old(before, monitor).select((row) => row.fn.countAll<number>().as('count'));
    return (await old.executeTakeFirstOrThrow()).count;
  }

  deleteOld(before: number, monitor?: string): Promise<number> {
    const key = ['namespace', 'monitor', 'trace_id', 'slot'] as const;
    const old = this.old(before, monitor).select(key);
    return deleteInPages((size) =>
      this.db
        .deleteFrom('trace_scores')
        .where((row) => row(row.refTuple(...key), 'in', old.limit(size).$asTuple(...key))),
    );
  }

  private async withText(monitor: string, traceIds: string[], madeBy?: string) {
    const rows = await this.select()
      .select(['trace_id', 'slot', 'score', 'payload', 'run_id'])
      .where((row) => row.and({ monitor, run_id: madeBy }))
      .where('trace_id', 'in', traceIds)
      .execute();
    return rows
      .map((row) => ({ ...row, ...toScore(row) }))
      .filter(
        ({ payload }) =>
          (payload.reason ?? FORGOTTEN) !== FORGOTTEN || (payload.classes ?? payload.label) !== undefined,
      );
  }

  private old(before: number, monitor: string | undefined) {
    return this.select()
      .where((row) => row.and({ monitor }))
      .where('created_ms', '<', before);
  }

  private select() {
    return this.db.selectFrom('trace_scores').where('namespace', '=', this.namespace);
  }

  private async insert(key: ScoreKey, { score, payload, runId }: TraceScore): Promise<TraceScore> {
    const row = await this.db
      .insertInto('trace_scores')
      .values({
        namespace: this.namespace,
        monitor: key.monitor,
        trace_id: key.traceId,
        slot: key.slot,
        run_id: runId,
        score,
        payload: JSON.stringify(redactData(payload)),
        created_ms: Date.now(),
      })
      .onConflict((conflict) =>
        conflict
          .columns(['namespace', 'monitor', 'trace_id', 'slot'])
          .doUpdateSet((row) => ({ score: row.ref('trace_scores.score') })),
      )
      .returning(['score', 'payload', 'run_id'])
      .executeTakeFirstOrThrow();
    return toScore(row);
  }
}

function toScore({ score, payload, run_id }: { score: number; payload: string; run_id: string }): TraceScore {
  return { score, payload: JSON.parse(payload) as TraceScore['payload'], runId: run_id };
}
