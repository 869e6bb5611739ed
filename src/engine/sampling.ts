import { hash } from 'node:crypto';
import type { Row } from '../datasets/row';
import { configOf } from '../definitions/definition';
import type { Monitor } from '../definitions/monitor';
import { configHash } from '../runs/config';
import { plainResult, scoreSlot, TASK_SLOT } from '../runs/result';
import type { WindowSummary } from '../steps/summary';
import { isStoreError } from '../store/database';
import { missingContent } from '../traces/read-trace';
import { classify } from './allow-list';
import type { Finished } from './row/attempt';
import { Call } from './row/call';
import { fetchTrace, sourceOf } from './row/fetch-trace';
import { pages } from '../store/pages';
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
  const taken = new Set<string>();
  for await (const page of store.rows.pages(ref, { from: 0, to: await store.rows.count(ref) })) {
    const rows = await store.rows.read(ref, page);
    const stored = await store.results.read(ref, page);
    for (const { id } of rows) taken.add(id);
    const lacking = rows.filter(({ index }) => lacksContent(stored.get(index)?.get(TASK_SLOT)));
    await reopenRowsWithLateContent(ref, lacking, monitor, scope);
  }

  const candidates = new Map<string, number>();
  for await (const traceId of listTraces(window, monitor, scope)) {
    window.seen++;
    const rank = rankOf(traceId);
    if (rank < monitor.sampleRate && !taken.has(traceId)) candidates.set(traceId, rank);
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
      await store.results.checkpoint({ ref, index, configHash: hashOfConfig }, result)();
    }
  }

  const gating = monitor.scorers.filter(({ kind }) => kind !== 'metric');
  const slots = (gating.length > 0 ? gating : monitor.scorers).map(scoreSlot);
  for (const traceId of taken) {
    const scores = await store.traceScores.read(monitor.key, traceId);
    if (slots.every((slot) => scores.has(slot))) window.alreadyScored++;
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

const lacksContent = (read?: Pick<Finished, 'payload'>): boolean =>
  read?.payload.trace !== undefined && missingContent(read.payload.trace) !== undefined;

/** Message text may come in log records, after its span. A row that was skipped for want of it gets another go. */
async function reopenRowsWithLateContent(ref: string, rows: Row[], monitor: Monitor, scope: StepScope): Promise<void> {
  for (const { from, to } of pages({ from: 0, to: rows.length }, READS_AT_ONCE)) {
    const batch = rows.slice(from, to);
    const ids = batch.map(({ id }) => id);
    const reads = await readTraces(ids, monitor, scope);
    for (const { id, index } of batch) {
      const read = reads.get(id);
      if (read !== undefined && !lacksContent(read)) await scope.store.results.forgetReading(ref, index);
    }
  }
}
