import { copyJson, hashJson } from '../../common/json';
import { type ResultPayload, scoreSlot } from '../../runs/result';
import { traceOf } from '../../runs/row-result';
import type { Scorer, ScorerArgs } from '../../scorers/types';
import type { TraceScore } from '../../store/trace-scores';
import { missingContent } from '../../traces/read-trace';
import type { Trace } from '../../traces/trace';
import { attempt, type Finished, type Retry } from './attempt';
import type { Call } from './call';
import type { RowState } from './row-state';
import { WorkDir } from './work-dir';

/** Scores the task's stored output. */
export async function runScorer(state: RowState, scorer: Scorer, task: ResultPayload): Promise<Retry | undefined> {
  const workDir = new WorkDir(state);
  const score = async (call: Call): Promise<Finished> => {
    const verdict = await scorer(argsOf(state, task, call, workDir));
    if ('skipped' in verdict) return skipped(verdict.reason);
    return { state: 'done', score: verdict.score, payload: { reason: verdict.reason } };
  };
  try {
    if (task.trace !== undefined) return await scoreTraceOnce(state, scorer, task.trace, score);
    if (task.evidence !== undefined) await workDir.restore(task.evidence);
    return await attempt(state, scoreSlot(scorer), score);
  } finally {
    await workDir.remove();
  }
}

const skipped = (reason: string): Finished => ({ state: 'skipped', payload: { reason } });

/** Each scorer gets copies, so that one which sorts or edits a value cannot change another's score. */
function argsOf({ row, scope }: RowState, task: ResultPayload, call: Call, workDir: WorkDir): ScorerArgs {
  let trace: Trace | undefined;
  return {
    id: row.id,
    index: row.index,
    input: task.trace?.input ?? copyJson(row.input),
    expectedOutput: copyJson(row.expectedOutput),
    variables: copyJson(row.variables),
    metadata: copyJson(row.metadata),
    output: copyJson(task.value),
    params: copyJson(scope.run.spec.config.params),
    get trace() {
      return (trace ??= copyJson(traceOf(row, task)));
    },
    get workDir() {
      return workDir.path;
    },
    get signal() {
      return call.signal;
    },
    record: ({ usage }) => call.recorder.record({ usage }),
  };
}

/** A monitor's score belongs to the trace and not to the run, so another window or a backfill reuses it. */
async function scoreTraceOnce(
  state: RowState,
  scorer: Scorer,
  trace: Trace,
  score: (call: Call) => Promise<Finished>,
): Promise<Retry | undefined> {
  const { store, run, worker } = state.scope;
  const slot = scoreSlot(scorer);
  const key = { monitor: run.key, traceId: state.row.id, slot, runId: run.id };
  const contentHash = hashJson([trace.input, trace.output]);

  const missing = missingContent(trace);
  const scoreIfFit = async (call: Call): Promise<Finished> => {
    if (missing === undefined) return score(call);
    // Latency and tokens need no content. A metric that does need it throws.
    return scorer.kind === 'metric' ? score(call).catch(() => skipped(missing)) : skipped(missing);
  };
  const claim = async (finished: Finished): Promise<Finished> => {
    if (finished.score === undefined) return finished;
    const own = { score: finished.score, payload: { ...finished.payload, contentHash } };
    return presented(await state.patiently(() => store.traceScores.claim(key, own)), contentHash);
  };
  return worker.rowLocks.hold(JSON.stringify([store.namespace, key.monitor, key.traceId, slot]), async () => {
    const known = (await store.traceScores.read(key.monitor, key.traceId)).get(slot);
    if (known === undefined) return attempt(state, slot, scoreIfFit, claim);
    return attempt(state, slot, () => Promise.resolve(presented(known, contentHash)));
  });
}

/** A trace that gained spans after it was scored keeps that score, and must not seem to have earned it. */
function presented({ score, payload }: TraceScore, contentHash: string): Finished {
  if (payload.contentHash === contentHash) return { state: 'done', score, payload };
  const reason = `Scored before the trace had its present input and output. ${payload.reason ?? ''}`.trimEnd();
  return { state: 'done', score, payload: { ...payload, reason } };
}
