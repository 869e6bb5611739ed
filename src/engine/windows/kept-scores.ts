import { type ResultPayload, TASK_SLOT } from '../../runs/result';
import type { RunRecord } from '../../runs/run';
import type { Store } from '../../store/store';
import type { TraceScore } from '../../store/trace-scores';
import { hashJson } from '../../text/json';
import type { Trace } from '../../traces/trace';

/** A trace as a monitor's row has read it. */
export interface TraceReading {
  trace: Trace;
  /** A hash of its spans, and when the last of them starts. Older versions stored neither. */
  spansHash?: string;
  lastStartMs?: number;
}

export const hasTrace = <Payload extends Partial<ResultPayload>>(
  payload: Payload | undefined,
): payload is Payload & TraceReading => payload?.trace !== undefined;

/** A late trace in the middle of a session leaves its last exchange as it was. */
export function contentHashOf({ trace: { input, output, traceIds, messages, toolCalls } }: TraceReading): string {
  return hashJson(traceIds === undefined ? [input, output] : [input, output, messages, toolCalls]);
}

/** Whether the input or output differs because the spans do, and not because another version has read them. */
export function hasChanged(earlier: TraceReading, later: TraceReading): boolean {
  if (contentHashOf(earlier) === contentHashOf(later)) return false;
  if (earlier.spansHash !== undefined && later.spansHash !== undefined) return earlier.spansHash !== later.spansHash;
  // Every version measures the latency alike, and new spans nearly always add to it.
  return earlier.trace.latencyMs !== later.trace.latencyMs;
}

/** A monitor's scores across its runs. A trace has one for each input and output that it was scored with. */
export class KeptScores {
  private readonly rowIndexes = new Map<string, Map<string, number>>();

  constructor(
    private readonly store: Store,
    private readonly monitor: string,
  ) {}

  /** The scores, by slot, that hold for the trace as it was read. */
  async find(traceId: string, reading: TraceReading, slots: string[]): Promise<Map<string, TraceScore>> {
    const kept = await this.store.traceScores.read(this.monitor, traceId);
    const contentHash = contentHashOf(reading);
    const found = new Map<string, TraceScore>();
    for (const slot of slots) {
      const scores = kept.get(slot) ?? [];
      let holding = scores.find(({ payload }) => payload.contentHash === contentHash);
      for (const score of scores) holding ??= (await this.isOfSameSpans(score, traceId, reading)) ? score : undefined;
      if (holding !== undefined) found.set(slot, holding);
    }
    return found;
  }

  private async isOfSameSpans(
    { payload, runId }: TraceScore,
    traceId: string,
    reading: TraceReading,
  ): Promise<boolean> {
    if (payload.spansHash !== undefined && reading.spansHash !== undefined)
      return payload.spansHash === reading.spansHash;

    // With no hash, the run that made the score tells what the trace was. When nothing does, nothing is paid again.
    if (payload.contentHash === undefined) return true;
    const run = await this.store.runs.find(runId);
    const index = run && (await this.rowIndexesOf(run)).get(traceId);
    if (run?.spec.window === undefined || index === undefined) return true;
    if ((reading.lastStartMs ?? 0) >= Date.parse(run.spec.window.to)) return false;
    const results = await this.store.results.read(run.ref, { from: index, to: index + 1 });
    const scored = results.get(index)?.get(TASK_SLOT)?.payload;
    // A row gives up the reading that it scored only when the trace changes.
    return hasTrace(scored) && contentHashOf(scored) === payload.contentHash && !hasChanged(scored, reading);
  }

  private async rowIndexesOf({ ref, total }: RunRecord): Promise<Map<string, number>> {
    const known = this.rowIndexes.get(ref);
    if (known !== undefined) return known;
    const indexes = new Map<string, number>();
    for await (const { id, index } of this.store.rows.stream(ref, total)) indexes.set(id, index);
    this.rowIndexes.set(ref, indexes);
    return indexes;
  }
}
