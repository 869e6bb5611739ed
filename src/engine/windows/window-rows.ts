import type { Monitor } from '../../definitions/monitor';
import { FORGOTTEN, payloadWithoutText, rowWithoutText } from '../../runs/forgotten';
import { plainResult, type Result, type ResultPayload, scoreSlot, TASK_SLOT } from '../../runs/result';
import { LOOK_BACK_MS, MAX_SEARCH_WAIT_MS, reachOf, timeOfTrace, type TimeRange } from '../../runs/window';
import type { WindowSummary } from '../../steps/summary';
import type { Store } from '../../store/store';
import type { TraceScore } from '../../store/trace-scores';
import type { StepScope } from '../run-scope';
import { hasTrace, KeptScores, type TraceReading } from './kept-scores';

/** Under the default retention, how long a copy from an outside source is kept. */
const COPY_MS = 30 * 86_400_000;

type Reading = Partial<ResultPayload & TraceReading>;

/** Writes a window's rows, and counts them and the scores that they already have into its summary. */
export class WindowRows {
  readonly ids = new Set<string>();
  private readonly keptScores;

  constructor(
    private readonly ref: string,
    private readonly window: WindowSummary,
    private readonly monitor: Monitor,
    private readonly scope: StepScope,
  ) {
    this.keptScores = new KeptScores(scope.store, monitor.key);
  }

  /** How many more the cap allows. */
  get room(): number {
    return this.monitor.maxTraces - this.ids.size;
  }

  /** Counts a row that is already written. */
  async count(id: string, reading: Reading | undefined): Promise<void> {
    const slots = this.monitor.scorers.map(scoreSlot);
    this.tally(id, hasTrace(reading) ? await this.keptScores.find(id, reading, slots) : new Map<string, never>());
  }

  /**
   * @param reading With none, the row reads its trace itself.
   * @param lastTraceId The trace with whose spans the copy expires.
   */
  async add(id: string, reading: Reading | undefined, lastTraceId = id): Promise<void> {
    const { store, runId } = this.scope;
    const { key, retention, source } = this.monitor;
    if (retention === undefined)
      await store.expiringCopies.add(key, runId, [id], source && Date.now() + COPY_MS, lastTraceId);
    await store.rows.append(this.ref, [this.rowOf(id, reading)]);
    const task = reading && plainResult(TASK_SLOT, 'done', 0, { ...reading, startedAt: Date.now(), latencyMs: 0 });
    await this.count(id, task && (await this.save(task)).payload);
  }

  /** Adds a trace whose text has been erased, with the scores that were kept of it. Gives false if there are none. */
  async addErased(id: string, reading: Reading = {}): Promise<boolean> {
    const { store } = this.scope;
    // A forgotten session may go on, and its old scores say nothing of that.
    if (this.monitor.sessions !== undefined && reading.trace === undefined) return false;
    const slots = this.monitor.scorers.map(scoreSlot);
    const scores = new Map<string, TraceScore>();
    for (const [slot, kept] of await store.traceScores.read(this.monitor.key, id)) {
      const score = kept.find(({ payload }) => payload.spansHash === reading.spansHash) ?? kept.at(-1);
      if (score !== undefined && slots.includes(slot)) scores.set(slot, score);
    }
    if (!this.gatingSlots().some((slot) => scores.has(slot))) return false;

    const now = { startedAt: Date.now(), latencyMs: 0 };
    await store.rows.append(this.ref, [rowWithoutText(this.rowOf(id))]);
    await this.save(plainResult(TASK_SLOT, 'done', 0, { ...payloadWithoutText(reading), ...now }));
    for (const slot of slots) {
      const { score = null, payload = { reason: FORGOTTEN } } = scores.get(slot) ?? {};
      const withoutText = { ...payloadWithoutText(payload), recorded: undefined, ...now };
      await this.save({ ...plainResult(slot, score === null ? 'skipped' : 'done', 0, withoutText), score });
    }
    this.tally(id, scores);
    return true;
  }

  private rowOf(id: string, reading?: Reading) {
    return { id, index: this.ids.size, input: reading?.trace?.input ?? null, expectedOutput: undefined, metadata: {} };
  }

  private save(result: Result): Promise<Result> {
    return this.scope.store.results.checkpoint(this.ref, this.ids.size, result);
  }

  private tally(id: string, scores: Map<string, TraceScore>): void {
    const { window } = this;
    window.sampled = this.ids.add(id).size;
    if (this.gatingSlots().every((slot) => scores.has(slot))) window.alreadyScored++;
    for (const scorer of this.monitor.scorers) {
      const { runId = this.scope.runId } = scores.get(scoreSlot(scorer)) ?? {};
      if (runId === this.scope.runId) continue;
      window.reused = { ...window.reused, [scorer.name]: (window.reused?.[scorer.name] ?? 0) + 1 };
    }
  }

  private gatingSlots(): string[] {
    const { scorers } = this.monitor;
    const gating = scorers.filter(({ kind }) => kind !== 'metric');
    return (gating.length > 0 ? gating : scorers).map(scoreSlot);
  }
}

/** The traces of that time whose text has been erased from the monitor's runs, with what is left of their readings. */
export async function findErasedTraces(store: Store, monitor: Monitor, { from, to }: TimeRange) {
  const erased = new Map<string, Reading | undefined>();
  const scheduledUntil = to + monitor.window + LOOK_BACK_MS + MAX_SEARCH_WAIT_MS;
  for (const run of await store.runs.windowsAfter(monitor.key, from, scheduledUntil)) {
    if (reachOf(run).from >= to || (run.spec.window.sessions === true) !== (monitor.sessions !== undefined)) continue;
    let index = -1;
    for await (const { id, forgotten } of store.rowIds.stream(run.ref, run.total)) {
      index++;
      if (!forgotten) continue;
      const task = (await store.results.read(run.ref, { from: index, to: index + 1 })).get(index)?.get(TASK_SLOT);
      const time = timeOfTrace(run, task);
      if (time >= from && time < to) erased.set(id, task?.payload);
    }
  }
  return erased;
}
