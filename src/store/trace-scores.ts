import { redactOutput } from '../common/secrets';
import type { ResultPayload } from '../runs/result';
import type { Database } from './database';

export interface TraceScore {
  score: number;
  payload: Partial<ResultPayload>;
}

/** A monitor's scores across all its runs: one per trace, scorer and scorer version. */
export class TraceScoreStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** By slot. */
  async read(monitor: string, traceId: string): Promise<Map<string, TraceScore>> {
    const rows = await this.db
      .selectFrom('trace_scores')
      .select(['slot', 'score', 'payload'])
      .where((row) => row.and({ namespace: this.namespace, monitor, trace_id: traceId }))
      .execute();
    return new Map(rows.map((row) => [row.slot, toScore(row)]));
  }

  /** Keeps a score that is already there, and gives the one that stands. */
  async claim(
    key: { monitor: string; traceId: string; slot: string; runId: string },
    { score, payload }: TraceScore,
  ): Promise<TraceScore> {
    const row = await this.db
      .insertInto('trace_scores')
      .values({
        namespace: this.namespace,
        monitor: key.monitor,
        trace_id: key.traceId,
        slot: key.slot,
        run_id: key.runId,
        score,
        payload: redactOutput(JSON.stringify(payload)),
        created_ms: Date.now(),
      })
      .onConflict((conflict) =>
        conflict
          .columns(['namespace', 'monitor', 'trace_id', 'slot'])
          .doUpdateSet((row) => ({ score: row.ref('trace_scores.score') })),
      )
      .returning(['score', 'payload'])
      .executeTakeFirstOrThrow();
    return toScore(row);
  }
}

function toScore({ score, payload }: { score: number; payload: string }): TraceScore {
  return { score, payload: JSON.parse(payload) as Partial<ResultPayload> };
}
