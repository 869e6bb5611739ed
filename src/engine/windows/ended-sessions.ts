import type { Monitor } from '../../definitions/monitor';
import type { TimeRange } from '../../runs/window';
import type { Store } from '../../store/store';
import { endsOf, listsBySession, type SessionSource, tracesBySession } from '../../traces/sessions';
import type { TraceInSession } from '../../traces/source';

/** Finds a monitor's sessions as one window has them: each with its traces up to its latest end before `until`. */
export class EndedSessions {
  private readonly source: SessionSource;

  constructor(
    { source }: Monitor,
    store: Store,
    private readonly idle: number,
    private readonly until: number,
  ) {
    this.source = source !== undefined && listsBySession(source) ? source : store.spans;
  }

  /**
   * Those sessions of the traces that have an end in the range.
   *
   * @param known The sessions that are to be passed over. It adds the ones that it looks up.
   */
  async of(traceIds: string[], { from, to }: TimeRange, known: Set<string>, signal: AbortSignal) {
    const found = await this.source.findSessions(traceIds, { signal });
    const unknown = new Set(found.flatMap(({ sessionId: id }) => (id === null || known.has(id) ? [] : id)));
    for (const id of unknown) known.add(id);
    const sessions = await tracesBySession(this.source, [...unknown], signal);

    const ended = new Map<string, string[]>();
    for (const { traceId, sessionId } of found) if (sessionId === null) ended.set(traceId, [traceId]);
    for (const [id, all] of sessions) {
      const { ends, traces } = this.cut(all);
      if (ends.some((end) => end >= from && end < to)) ended.set(id, idsOf(traces));
    }
    return ended;
  }

  /** Gives no trace of a session that has not ended, and `undefined` if the source has no such session. */
  async find(id: string, signal: AbortSignal): Promise<{ sessionId: string | null; traceIds: string[] } | undefined> {
    const all = (await tracesBySession(this.source, [id], signal)).get(id) ?? [];
    if (all.length > 0) return { sessionId: id, traceIds: idsOf(this.cut(all).traces) };
    const [alone] = await this.source.findSessions([id], { signal });
    return alone && { sessionId: null, traceIds: alone.sessionId === null ? [id] : [] };
  }

  private cut(traces: TraceInSession[]) {
    const ends = endsOf(traces, this.idle, Date.now()).filter((end) => end < this.until);
    return { ends, traces: traces.filter(({ lastStartMs }) => lastStartMs <= (ends.at(-1) ?? -Infinity)) };
  }
}

const idsOf = (traces: TraceInSession[]): string[] => traces.map(({ traceId }) => traceId);
