import { hash } from 'node:crypto';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { Monitor } from '../../definitions/monitor';
import { isFailure } from '../../errors/errors';
import { FORGOTTEN } from '../../runs/forgotten';
import { type ResultPayload, TASK_SLOT } from '../../runs/result';
import type { TimeRange } from '../../runs/window';
import type { Range } from '../../steps/contracts';
import type { WindowSummary } from '../../steps/summary';
import { isStoreError } from '../../store/database';
import { pages } from '../../store/pages';
import { missingContent } from '../../traces/read-trace';
import { IDS_AT_ONCE } from '../../traces/sessions';
import { classify } from '../allow-list';
import type { Finished } from '../row/attempt';
import { Call } from '../row/call';
import { fetchTrace, sourceOf } from '../row/fetch-trace';
import type { StepScope } from '../run-scope';
import { EndedSessions } from './ended-sessions';
import { hasChanged, hasTrace } from './kept-scores';
import { findErasedTraces, WindowRows } from './window-rows';

const READS_AT_ONCE = 8;

/** A trace's or a session's place in [0, 1). Both the sample and the cap go by it, so neither favours the newest. */
const rankOf = (traceId: string): number => hash('sha256', traceId, 'buffer').readUIntBE(0, 6) / 2 ** 48;

interface ListedRange extends TimeRange {
  /** Set for time that was scored already, of which the source need not have kept everything. */
  mayHaveExpired?: boolean;
}

export interface Sample {
  /** The run's rows. */
  total: number;
  /** The traces within the sample rate that were taken or left out for good. */
  considered: string[];
  /** How many traces a search for late ones went through, if one was made. */
  searched?: number;
}

/**
 * Adds the window's traces to the rows under `ref` up to the cap, and counts into `window`. Traces of `lateRanges` that
 * no window has had yet get the room that is left. With `sessions`, it takes the session of each trace that ends one.
 */
export async function sampleInto(
  ref: string,
  window: WindowSummary,
  lateRanges: TimeRange[],
  monitor: Monitor,
  scope: StepScope,
): Promise<Sample> {
  const { store } = scope;
  const bounds = { from: Date.parse(window.from), to: Date.parse(window.to) };
  const until = window.to;
  const tracesOfSessions = new Map<string, string[]>();
  const tracesOf = (id: string): string[] => tracesOfSessions.get(id) ?? [id];
  const { seen, candidates } = await listCandidates([bounds], tracesOfSessions, until, monitor, scope);
  window.seen = seen;
  // Their spans may be gone, but a window without their scores would tell of better or worse traffic than there was.
  const erased = await findErasedTraces(store, monitor, bounds);
  const textless = await store.forgottenTraces.among(candidates, monitor.key);
  // Retention marks a session's traces and not the session, which may resume.
  const byLastTrace = new Map(Array.from(tracesOfSessions, ([id, traceIds]) => [traceIds.at(-1) ?? id, id]));
  for (const id of await store.forgottenTraces.among(byLastTrace.keys(), monitor.key))
    textless.add(byLastTrace.get(id) ?? id);
  for (const id of erased.keys()) {
    if (candidates.has(id) || rankOf(id) >= monitor.sampleRate) continue;
    window.seen++;
    candidates.add(id);
    textless.add(id);
  }

  const rows = new WindowRows(ref, window, monitor, scope);
  for (const page of pages({ from: 0, to: await store.rows.count(ref) }, READS_AT_ONCE))
    for (const [id, payload] of await refreshRows(ref, page, candidates, until, monitor, scope))
      await rows.count(id, payload);

  const considered = new Set([...candidates, ...rows.ids]);
  /** Takes traces by rank until the cap is reached, and gives the number that it left out on the way. */
  async function take(traceIds: Iterable<string>): Promise<number> {
    const ranked = Array.from(traceIds, (id) => ({ id, rank: rankOf(id) })).filter(({ id }) => !rows.ids.has(id));
    const queue = ranked.sort((a, b) => b.rank - a.rank).map(({ id }) => id);
    let leftOut = 0;
    while (queue.length > 0 && rows.room > 0) {
      const ids = queue.splice(-Math.min(READS_AT_ONCE, rows.room)).reverse();
      const readable = ids.filter((id) => !textless.has(id));
      const reads = await readTraces(readable, until, monitor, scope);
      for (const id of ids) {
        considered.add(id);
        const read = reads.get(id);
        if (read?.state === 'skipped') leftOut++;
        else if (!textless.has(id)) await rows.add(id, read?.payload, tracesOf(id).at(-1));
        else if (!(await rows.addErased(id, erased.get(id)))) leftOut++;
      }
    }
    return leftOut;
  }

  window.filtered = await take(candidates);
  const sample = (): Sample => ({ total: window.sampled, considered: [...considered].flatMap(tracesOf) });
  if (lateRanges.length === 0 || rows.room <= 0) return sample();

  const lookBack = lateRanges.map((range) => ({ ...range, mayHaveExpired: true }));
  const earlier = await listCandidates(lookBack, tracesOfSessions, until, monitor, scope);
  const onTime = window.sampled;
  const late = new Set(await store.listedTraces.unlisted(monitor.key, [...earlier.candidates].flatMap(tracesOf)));
  await take(
    [...earlier.candidates].filter((id) => !considered.has(id) && tracesOf(id).some((each) => late.has(each))),
  );
  if (window.sampled > onTime) window.late = window.sampled - onTime;
  return { ...sample(), searched: earlier.traces };
}

/**
 * Counts the traces of that time, or the sessions that end in it, and gives those that are within the sample rate.
 *
 * @param tracesOfSessions Gets the traces of each such session.
 */
async function listCandidates(
  ranges: ListedRange[],
  tracesOfSessions: Map<string, string[]>,
  until: string,
  monitor: Monitor,
  scope: StepScope,
) {
  const { sessions, sampleRate, rowTimeout } = monitor;
  const ended = sessions && new EndedSessions(monitor, scope.store, sessions.idle, Date.parse(until));
  const listing = { traces: 0, seen: 0, candidates: new Set<string>() };
  for (const range of ranges) {
    const known = new Set<string>();
    for await (const traceIds of inBatches(listTraces(range, monitor, scope))) {
      const call = new Call();
      const found =
        ended && (await call.run(() => ended.of(traceIds, range, known, call.signal), rowTimeout, scope.signal));
      listing.traces += traceIds.length;
      for (const id of found?.keys() ?? traceIds) {
        listing.seen++;
        if (rankOf(id) >= sampleRate) continue;
        listing.candidates.add(id);
        if (found !== undefined) tracesOfSessions.set(id, found.get(id) ?? []);
      }
    }
  }
  return listing;
}

async function* inBatches(ids: AsyncIterable<string>): AsyncIterable<string[]> {
  const batch: string[] = [];
  for await (const id of ids) {
    if (batch.push(id) < IDS_AT_ONCE) continue;
    yield batch.splice(0);
    // SQLite answers at once, so a long list would otherwise starve heartbeats.
    await yieldToEventLoop();
  }
  if (batch.length > 0) yield batch;
}

/** The timeout is for each id, since a long list is no fault and a silent one is. */
async function* listTraces(
  { from, to, mayHaveExpired }: ListedRange,
  monitor: Monitor,
  scope: StepScope,
): AsyncIterable<string> {
  const call = new Call();
  const bounds = { from: new Date(from), to: new Date(to) };
  const ids = (async function* () {
    try {
      yield* sourceOf(monitor, scope.store).list(bounds, { signal: call.signal });
    } catch (error) {
      if (!mayHaveExpired || !isFailure(error, 'HistoryExpired')) throw error;
    }
  })();
  for (;;) {
    const next = await call.run(() => ids.next(), monitor.rowTimeout, scope.signal);
    if (next.done === true) return;
    yield next.value;
  }
}

/**
 * A trace that cannot be read gives `undefined`: its own row will retry it or record the error. When a whole batch
 * fails, the source is at fault and the step fails, or the cap would fill with traces that no filter has seen.
 */
async function readTraces(
  ids: string[],
  until: string,
  monitor: Monitor,
  scope: StepScope,
): Promise<Map<string, Finished | undefined>> {
  const { store, signal } = scope;
  const outages: unknown[] = [];
  const read = async (traceId: string): Promise<Finished | undefined> => {
    const call = new Call();
    try {
      return await call.run(
        () => fetchTrace(traceId, { monitor, store, until }, call.signal),
        monitor.rowTimeout,
        signal,
      );
    } catch (error) {
      if (signal.aborted || isStoreError(error)) throw error;
      const { retryable, shared, status } = classify(error);
      if (shared || (retryable && status !== 404)) outages.push(error);
      return undefined;
    }
  };
  const reads = await Promise.all(ids.map(async (id) => [id, await read(id)] as const));
  if (outages.length === READS_AT_ONCE) throw outages[0];
  return new Map(reads);
}

/**
 * Reads the traces of an earlier pass's rows again, and gives the reading that now counts for each. A row gets another
 * go when its text has come late, or when its trace has changed and still belongs to this window.
 */
async function refreshRows(
  ref: string,
  page: Range,
  inWindow: ReadonlySet<string>,
  until: string,
  monitor: Monitor,
  scope: StepScope,
): Promise<Map<string, Partial<ResultPayload> | undefined>> {
  const { rows, results, forgottenTraces } = scope.store;
  const stored = await results.read(ref, page);
  const earlier = (await rows.read(ref, page)).map(({ id, index, forgotten }) => ({
    id,
    index,
    forgotten,
    payload: stored.get(index)?.get(TASK_SLOT)?.payload,
  }));
  const barred = await forgottenTraces.among(
    earlier.map(({ id }) => id),
    monitor.key,
  );
  const due = earlier
    .filter(({ id, forgotten }) => !forgotten && !barred.has(id))
    .filter(({ id, payload }) => inWindow.has(id) || lacksContent(payload));
  const reads = await readTraces(
    due.map(({ id }) => id),
    until,
    monitor,
    scope,
  );

  const readings = new Map<string, Partial<ResultPayload> | undefined>();
  for (const { id, index, payload } of earlier) {
    const fresh = reads.get(id)?.payload;
    const isOutdated = fresh !== undefined && supersedes(fresh, payload);
    if (isOutdated) await results.forgetReading(ref, index);
    readings.set(id, isOutdated || !hasTrace(payload) ? fresh : payload);
  }
  return readings;
}

const lacksContent = (payload?: Partial<ResultPayload>): boolean =>
  hasTrace(payload) && missingContent(payload.trace) !== undefined;

/** A trace that has lost its text or a session that has lost a trace, as when spans have expired, does not undo a score. */
function supersedes(fresh: Partial<ResultPayload>, stored: ResultPayload | undefined): boolean {
  if (!hasTrace(stored) || lacksContent(fresh) || fresh.reason === FORGOTTEN) return false;
  const traceIds = new Set(fresh.trace?.traceIds);
  if (stored.trace.traceIds?.some((id) => !traceIds.has(id))) return false;
  return lacksContent(stored) || (hasTrace(fresh) && hasChanged(stored, fresh));
}
