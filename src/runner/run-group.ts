import { emptySummary } from '../client/run-ending';
import type { RunHandle } from '../client/run-handle';
import { keyOf, type RunRequest } from '../client/run-input';
import { EvalsError } from '../errors/errors';
import type { Variant } from '../runs/variants';
import type { RunProgress, RunSummary } from '../steps/summary';

/** The workers that runs are given to: one of the command's own, or those of a deployed task queue. */
export interface Runner {
  /** Whether its worker is in this process. */
  readonly isLocal: boolean;
  start(request: RunRequest): Promise<RunHandle>;
  /** Gives a summary however the run ends. Only a refusal throws an `EvalsError`. */
  ending(handle: RunHandle, request: RunRequest): Promise<RunSummary>;
}

export interface RunEnding {
  summary: RunSummary;
  /** Set when it could not begin, and its summary only says why. */
  refusal?: EvalsError;
}

/** A job's runs, which start when this is made and go side by side. They are followed and cancelled as one. */
export class RunGroup {
  /** Rejects only when the command itself breaks, or when every run is refused. */
  readonly ending: Promise<RunEnding[]>;
  readonly ids: string[];
  private readonly starts: Promise<RunHandle>[] = [];
  private readonly ended = new Map<string, Partial<RunProgress>>();

  constructor(requests: (RunRequest & { variant?: Variant })[], runner: Runner) {
    this.ids = requests.map(({ id }) => id);
    const endings = requests.map(async (request): Promise<RunEnding> => {
      const { id, input, variant } = request;
      // Even a variant that never began says which one it is.
      const named = variant !== undefined && 'params' in input && { params: input.params };
      // They start one by one, since a hundred starts at once could meet the server's rate limit.
      const started = Promise.allSettled(this.starts).then(() => runner.start(request));
      this.starts.push(started);
      try {
        const summary = await runner.ending(await started, request);
        const { usd, unpricedCalls = 0 } = summary.cost ?? {};
        this.ended.set(id, { ...summary.rows, usd: usd ?? undefined, unpriced: unpricedCalls > 0 });
        return { summary: { ...named, ...summary } };
      } catch (error) {
        if (!EvalsError.is(error)) throw error;
        const failure = { type: error.type, message: error.message };
        return { summary: { ...emptySummary(id, keyOf(input), 'failed', failure), ...named }, refusal: error };
      }
    });
    this.ending = Promise.all(endings).then((all) => {
      if (all[0]?.refusal !== undefined && all.every(({ refusal }) => refusal !== undefined)) throw all[0].refusal;
      return all;
    });
  }

  /** The counts of all its runs together. */
  async progress(): Promise<RunProgress> {
    const sum: RunProgress = {
      phase: 'loading',
      tokens: 0,
      continued: false,
      total: 0,
      passed: 0,
      failed: 0,
      error: 0,
      skipped: 0,
      pending: 0,
    };
    for (const handle of await this.started()) {
      const counts: Partial<RunProgress> = this.ended.get(handle.runId) ?? (await handle.progress().catch(() => ({})));
      for (const name of ['total', 'passed', 'failed', 'error', 'skipped', 'pending'] as const)
        sum[name] += counts[name] ?? 0;
      if (counts.usd !== undefined) sum.usd = (sum.usd ?? 0) + counts.usd;
      sum.unpriced ||= counts.unpriced;
      sum.waiting ??= counts.waiting;
    }
    return { ...sum, phase: sum.total > 0 ? 'evaluating' : 'loading' };
  }

  async cancel(): Promise<void> {
    await Promise.allSettled((await this.started()).map((handle) => handle.cancel()));
  }

  /** Waits until each run has started or been refused, and gives those that have started. */
  async started(): Promise<RunHandle[]> {
    return (await Promise.allSettled(this.starts)).flatMap((start) =>
      start.status === 'fulfilled' ? start.value : [],
    );
  }
}
