import { EvalsError, invalidInput } from '../common/errors';
import { hashJson } from '../common/json';
import { type Variant, variantsOf } from '../runs/variants';
import type { EvaluationInput } from '../steps/inputs';
import type { RunProgress, RunSummary } from '../steps/summary';
import { emptySummary } from './run-ending';
import type { RunHandle } from './run-handle';
import { checkRunId, MAX_ID_LENGTH } from './start-run';

export interface VariantRequest {
  id: string;
  key: string;
  input: EvaluationInput;
  variant: Variant;
}

/** One ordinary run for each variant. Their ids follow from `id`, so the same id continues them all. */
export function variantRequests(id: string, input: EvaluationInput, matrix: unknown): VariantRequest[] {
  if (input.failedIn?.includes('@latest'))
    throw invalidInput(
      "With a matrix, --failed-in takes a run's id or a folder, since the latest run changes as variants end.",
    );
  return variantsOf(matrix, input.params).map((variant) => {
    const fits = checkRunId(id).length + variant.slug.length < MAX_ID_LENGTH;
    return {
      id: checkRunId(`${id}-${fits ? variant.slug : hashJson(variant.slug).slice(0, 10)}`),
      key: input.evaluation,
      input: { ...input, params: { ...input.params, ...variant.params } },
      variant,
    };
  });
}

export interface VariantEnding {
  summary: RunSummary;
  /** Set when it could not begin, and its summary only says why. */
  refusal?: EvalsError;
}

/** The runs of a matrix while they go side by side. They are followed and cancelled as one. */
export class RunGroup {
  /** Rejects only when the command itself breaks, or when every variant is refused. */
  readonly ending: Promise<VariantEnding[]>;
  private readonly starts: Promise<RunHandle>[] = [];
  private readonly ended = new Map<string, Partial<RunProgress>>();

  constructor(
    requests: VariantRequest[],
    start: (request: VariantRequest) => Promise<RunHandle>,
    awaitEnding: (handle: RunHandle, request: VariantRequest) => Promise<RunSummary>,
  ) {
    const endings = requests.map(async (request): Promise<VariantEnding> => {
      const { id, key, input } = request;
      // They start one by one, since a hundred starts at once could meet the server's rate limit.
      const started = Promise.allSettled(this.starts).then(() => start(request));
      this.starts.push(started);
      try {
        const summary = await awaitEnding(await started, request);
        const { usd, unpricedCalls = 0 } = summary.cost ?? {};
        this.ended.set(id, { ...summary.rows, usd: usd ?? undefined, unpriced: unpricedCalls > 0 });
        return { summary: { params: input.params, ...summary } };
      } catch (error) {
        if (!EvalsError.is(error)) throw error;
        const failure = { type: error.type, message: error.message };
        return { summary: { ...emptySummary(id, key, 'failed', failure), params: input.params }, refusal: error };
      }
    });
    this.ending = Promise.all(endings).then((all) => {
      if (all[0]?.refusal !== undefined && all.every(({ refusal }) => refusal !== undefined)) throw all[0].refusal;
      return all;
    });
  }

  /** The counts of all variants together. */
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
    for (const handle of await this.handles()) {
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
    await Promise.allSettled((await this.handles()).map((handle) => handle.cancel()));
  }

  private async handles(): Promise<RunHandle[]> {
    return (await Promise.allSettled(this.starts)).flatMap((start) =>
      start.status === 'fulfilled' ? start.value : [],
    );
  }
}
