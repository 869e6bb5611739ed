import { hash } from 'node:crypto';
import { configOf } from '../definitions/definition';
import type { Monitor } from '../definitions/monitor';
import { configHash } from '../runs/config';
import { FORGOTTEN } from '../runs/forgotten';
import { plainResult, type ResultPayload, scoreSlot, TASK_SLOT } from '../runs/result';
import type { Range } from '../steps/contracts';
import type { WindowSummary } from '../steps/summary';
import { isStoreError } from '../store/database';
import { pages } from '../store/pages';
import { missingContent } from '../traces/read-trace';
import { classify } from './allow-list';
import { hasChanged, hasTrace, KeptScores } from './kept-scores';
import type { Finished } from './row/attempt';
import { Call } from './row/call';
import { fetchTrace, sourceOf } from './row/fetch-trace';
import type { StepScope } from './run-scope';

const READS_AT_ONCE = 8;

/** A trace's place in [0, 1). Both the sample and the cap go by it, so neither favours the newest. */
const rankOf = (traceId: string): number => hash('sha256', traceId, 'buffer').readUIntBE(0, 6) / 2 ** 48;

/** Adds traces to the rows under `ref` up to the cap, counts into `window`, and gives the number of rows. */
export async function sampleInto(
  ref: string,
  window: WindowSummary,
  monitor: Monitor,
  scope: StepScope,
): Promise<number> {
  const { store } = scope;
  const keptScores = new KeptScores(store, monitor.key);
  const gating = monitor.scorers.filter(({ kind }) => kind !== 'metric');
  const slots = (gating.length > 0 ? gating : monitor.scorers).map(scoreSlot);
  async function countIfScored(traceId: string, payload: Partial<ResultPayload> | undefined): Promise<void> {
    if (!hasTrace(payload)) return;
    if ((await keptScores.find(traceId, payload, slots)).size === slots.length) window.alreadyScored++;
  }

  const candidates = new Map<string, number>();
  for await (const traceId of listTraces(window, monitor, scope)) {
    window.seen++;
    const rank = rankOf(traceId);
    if (rank < monitor.sampleRate) candidates.set(traceId, rank);
  }

  const taken = new Set<string>();
  for (const page of pages({ from: 0, to: await store.rows.count(ref) }, READS_AT_ONCE)) {
    for (const [id, payload] of await refreshRows(ref, page, candidates, monitor, scope)) {
      taken.add(id);
      candidates.delete(id);
      await countIfScored(id, payload);
    }
  }

  for (const id of await store.forgottenTraces.among(candidates.keys(), monitor.key)) {
    candidates.delete(id);
    window.filtered++;
  }
  const queue = [...candidates].sort(([, a], [, b]) => b - a).map(([traceId]) => traceId);
  const hashOfConfig = configHash(configOf(monitor, {}));
  while (queue.length > 0 && taken.size < monitor.maxTraces) {
    const ids = queue.splice(-Math.min(READS_AT_ONCE, monitor.maxTraces - taken.size)).reverse();
    const reads = await readTraces(ids, monitor, scope);
    for (const [id, read] of reads) {
      if (read?.state === 'skipped') {
        window.filtered++;
        continue;
      }
      const index = taken.size;
      const input = read?.payload.trace?.input ?? null;
      await store.rows.append(ref, [{ id, index, input, expectedOutput: undefined, metadata: {} }]);
      taken.add(id);
      if (read === undefined) continue;
      const result = plainResult(TASK_SLOT, 'done', 0, { ...read.payload, startedAt: Date.now(), latencyMs: 0 });
      const stored = await store.results.checkpoint({ ref, index, configHash: hashOfConfig }, result)();
      await countIfScored(id, stored.payload);
    }
  }
  window.sampled = taken.size;
  return taken.size;
}

/** The timeout is for each id, since a long list is no fault and a silent one is. */
async function* listTraces(window: WindowSummary, monitor: Monitor, scope: StepScope): AsyncIterable<string> {
  const call = new Call();
  const bounds = { from: new Date(window.from), to: new Date(window.to) };
  const ids = (async function* () {
    yield* sourceOf(monitor, scope.store).list(bounds, { signal: call.signal });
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
  monitor: Monitor,
  scope: StepScope,
): Promise<Map<string, Finished | undefined>> {
  const { store, signal } = scope;
  const outages: unknown[] = [];
  const read = async (traceId: string): Promise<Finished | undefined> => {
    const call = new Call();
    try {
      return await call.run(() => fetchTrace(traceId, monitor, store, call.signal), monitor.rowTimeout, signal);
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
  inWindow: ReadonlyMap<string, unknown>,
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

/** A trace that has lost its text, as when some of its spans have expired, does not undo a score. */
function supersedes(fresh: Partial<ResultPayload>, stored: ResultPayload | undefined): boolean {
  if (!hasTrace(stored) || lacksContent(fresh) || fresh.reason === FORGOTTEN) return false;
  return lacksContent(stored) || (hasTrace(fresh) && hasChanged(stored, fresh));
}
