import type { Definition } from '../definitions/definition';
import { compareWithPinned } from '../engine/baseline/baseline';
import { countRun, setGauges } from '../engine/metrics';
import { isPublished } from '../engine/publishing/publish-run';
import { supersededPass } from '../engine/row/holder';
import { backendContext, type StepScope } from '../engine/run-scope';
import { messageOf } from '../errors/errors';
import { redact } from '../errors/secrets';
import { warn } from '../errors/warn';
import { isLoaded, type RunRecord } from '../runs/run';
import { gateOnBaseline } from '../runs/verdict';
import { type GatedSummary, withFirstIds } from '../steps/comparison';
import * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import { eraseLateCopies } from '../store/deleting/copies';
import { eraseAgedTraces, eraseExpiredCopies } from '../store/deleting/retention';
import { isLatestScheduledWindow } from '../store/latest-window';
import type { Store } from '../store/store';
import { summarize, summarizeQuickly } from '../store/stored-run';

/** These find fault with one request, which is no news about the run. */
const MISTAKES = ['InvalidInput', 'NotComparable', 'RunNotFound', 'InvalidBundle'];

/** It needs no definition, because a worker that lacks the right one must still be able to record that failure. */
export async function closeRun(
  { pass, status, failure, outsidePassOf: key }: InputOf<typeof contracts.closeRun>,
  { worker, store, runId, execution, signal }: StepScope,
): Promise<OutputOf<typeof contracts.closeRun>> {
  const before = await store.runs.get(runId);
  if (pass !== undefined && pass !== before.pass) throw supersededPass(before);
  if (key !== undefined && (before.key !== key || before.status !== 'running')) {
    const isNews = before.key === key && failure !== undefined && !MISTAKES.includes(failure.type);
    if (isNews) await store.runs.setFailure(runId, failure);
    return forHistory(await summarizeQuickly(store, before));
  }

  // Counted first, so that no reader finds a closed run with the counts of an earlier moment.
  const run = { ...before, status, failure, baseline: undefined };
  const definition = worker.catalog.find(run.key);
  const counts = await summarize(store, run);
  const evaluation = definition?.kind === 'evaluation' ? definition : undefined;
  // A run that broke off is no pass whatever its baseline.
  const baseline = status === 'completed' ? await compareWithPinned(store, run, counts, evaluation) : undefined;
  await store.runs.close(runId, { status, failure, summary: counts, baseline });
  const summary = baseline === undefined ? counts : forHistory(gateOnBaseline(counts, run.spec.config, baseline));

  if (run.spec.kind === 'monitor') await eraseDueText(store, run, definition, signal);
  if (isLoaded(run) && definition?.kind === 'evaluation') await definition.task.closeRun?.(run, status === 'completed');
  const backend = definition?.backend;
  if (isLoaded(run) && backend?.name === run.spec.backend)
    await backend?.closeRun(backendContext({ store, run, execution, signal }), status);
  countRun(summary);
  const isPresent = run.spec.kind === 'evaluation' || (await isLatestScheduledWindow(store, run));
  if (status === 'completed' && isPresent) setGauges(summary);
  const publishes = definition !== undefined && isPublished(definition, run) && status !== 'cancelled';
  return publishes ? { ...summary, publishWith: contracts.publishEvents.activityType } : summary;
}

const forHistory = ({ comparison, ...summary }: GatedSummary): GatedSummary =>
  comparison === undefined ? summary : { ...summary, comparison: withFirstIds(comparison, contracts.MAX_LISTED_IDS) };

/** A backlog, as when `retention` is first set, is spread over windows so that it holds up no alert for long. */
const MAX_SWEEP_MS = 30_000;

/** As a window ends, erases what was forgotten while it ran, and what has passed its retention. */
async function eraseDueText(
  store: Store,
  run: RunRecord,
  definition: Definition | undefined,
  signal: AbortSignal,
): Promise<void> {
  await eraseLateCopies(store, run);
  const retention = definition?.kind === 'monitor' ? definition.retention : undefined;
  const inTime = AbortSignal.any([signal, AbortSignal.timeout(MAX_SWEEP_MS)]);
  try {
    if (typeof retention === 'number') await eraseAgedTraces(store, run.key, Date.now() - retention, inTime);
    await eraseExpiredCopies(store, Date.now(), inTime);
  } catch (error) {
    // It is about other windows, so this one keeps its result.
    warn(`"${run.key}" could not erase its aged traces, and its next window tries again: ${redact(messageOf(error))}`);
  }
}
