import { hash } from 'node:crypto';
import { invalidInput } from '../common/errors';
import { configOf } from '../definitions/definition';
import type { Monitor } from '../definitions/monitor';
import { configHash } from '../runs/config';
import { plainResult, scoreSlot, TASK_SLOT } from '../runs/result';
import type { RunRecord } from '../runs/run';
import type * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import type { WindowSummary } from '../steps/summary';
import { classify } from './allow-list';
import { fetchTrace, sourceOf } from './row/fetch-trace';
import type { StepScope } from './run-scope';
import { placeOf, prepareBackend, refuseOtherKey, snapshot } from './snapshot';

type Input = InputOf<typeof contracts.sampleTraces>;

const READS_AT_ONCE = 8;

export async function sampleTraces(input: Input, scope: StepScope): Promise<OutputOf<typeof contracts.sampleTraces>> {
  const { store, runId } = scope;
  const monitor = scope.worker.catalog.get('monitor', input.monitor);
  const existing = await store.runs.find(runId);
  if (existing !== undefined) refuseOtherKey(existing, monitor);

  const asked = windowOf(monitor, input);
  const { from, to } = existing?.spec.window ?? asked;
  if (input.window !== undefined && (from !== asked.from || to !== asked.to)) {
    throw invalidInput(`Run "${runId}" covers ${from} to ${to}. Another window needs a new id.`);
  }
  const window = { from, to, seen: 0, filtered: 0, sampled: 0, alreadyScored: 0 };
  const labels = { ...existing?.spec.labels, ...input.labels };
  // A monitor's configuration may change between passes, since each score is kept under its scorer's version.
  const spec = { ...placeOf(monitor, scope), config: configOf(monitor, {}), givenParams: {}, labels, window };
  await prepareBackend(monitor, spec, scope);

  const fill = (ref: string): Promise<number> => sampleInto(ref, window, monitor, scope);
  let run: Pick<RunRecord, 'total' | 'spec'>;
  if (existing === undefined) {
    run = await snapshot(spec, scope, fill);
  } else {
    run = { spec, total: await fill(existing.ref) };
    await store.runs.reopen(runId, run);
  }
  return { total: run.total, continued: (existing?.pass ?? 0) > 0, window: run.spec.window ?? window };
}

function windowOf({ lag, window }: Monitor, input: Input): { from: string; to: string } {
  const to = input.window === undefined ? Date.parse(input.scheduledAt) - lag : Date.parse(input.window.to);
  const from = input.window === undefined ? to - window : Date.parse(input.window.from);
  if (from >= to) throw invalidInput(`The window's "from" must be before its "to".`);
  return { from: new Date(from).toISOString(), to: new Date(to).toISOString() };
}

/** A trace's place in [0, 1). Both the sample and the cap go by it, so neither favours the newest. */
const rankOf = (traceId: string): number => hash('sha256', traceId, 'buffer').readUIntBE(0, 6) / 2 ** 48;

/** Adds traces to the rows under `ref` up to the cap, counts into `window`, and gives the number of rows. */
async function sampleInto(ref: string, window: WindowSummary, monitor: Monitor, scope: StepScope): Promise<number> {
  const { store, signal } = scope;
  const taken = new Set<string>();
  for await (const row of store.rows.stream(ref, await store.rows.count(ref))) taken.add(row.id);

  const candidates = new Map<string, number>();
  const bounds = { from: new Date(window.from), to: new Date(window.to) };
  for await (const traceId of sourceOf(monitor, store).list(bounds, { signal })) {
    window.seen++;
    const rank = rankOf(traceId);
    if (rank < monitor.sampleRate && !taken.has(traceId)) candidates.set(traceId, rank);
  }

  const queue = [...candidates].sort(([, a], [, b]) => b - a).map(([traceId]) => traceId);
  const hashOfConfig = configHash(configOf(monitor, {}));
  while (queue.length > 0 && taken.size < monitor.maxTraces) {
    const ids = queue.splice(-Math.min(READS_AT_ONCE, monitor.maxTraces - taken.size)).reverse();
    const reads = await Promise.all(ids.map(async (id) => ({ id, read: await tryToRead(id, monitor, scope) })));
    for (const { id, read } of reads) {
      if (read?.state === 'skipped') {
        window.filtered++;
        continue;
      }
      const row = {
        id,
        index: taken.size,
        input: read?.payload.trace?.input ?? null,
        expectedOutput: undefined,
        metadata: {},
      };
      await store.rows.append(ref, [row]);
      taken.add(id);
      if (read === undefined) continue;
      const result = plainResult(TASK_SLOT, 'done', 0, { ...read.payload, startedAt: Date.now(), latencyMs: 0 });
      await store.results.checkpoint({ ref, index: row.index, configHash: hashOfConfig }, result)();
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

/** One trace's trouble is left to its own row, which retries it or records the error. A source's trouble is not. */
async function tryToRead(traceId: string, monitor: Monitor, { store, signal }: StepScope) {
  try {
    return await fetchTrace(traceId, monitor, store, signal);
  } catch (error) {
    const { retryable, shared, status } = classify(error);
    if (signal.aborted || shared || (retryable && status !== 404)) throw error;
    return undefined;
  }
}
