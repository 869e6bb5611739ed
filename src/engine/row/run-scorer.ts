import { evalsError } from '../../errors/errors';
import { ENGINE } from '../../models/engine-link';
import { scoreUnlessMasked, unmasked, withoutQuotedSecrets } from '../../runs/masking';
import { plainResult, type ResultPayload, scorerCheckpointSlot } from '../../runs/result';
import { traceOf } from '../../runs/row-result';
import { NOTHING_SPENT, reusedCalls } from '../../runs/spending';
import { FROM_TASK, type TraceOrigin } from '../../scorers/trace-origin';
import type { Score, Scorer, ScorerArgs } from '../../scorers/types';
import { copyJson } from '../../text/json';
import type { Trace } from '../../traces/trace';
import { baselineOutputOf } from '../baseline/baseline-outputs';
import { attempt, type Finished } from './attempt';
import { lazyFields } from './lazy-fields';
import { Purchases } from './purchases';
import type { RowState } from './row-state';
import { ifFitToScore, scoreTraceOnce } from './score-trace';
import type { SlotCall } from './slot-call';
import { WorkDir } from './work-dir';

/** Scores the task's output: a judge as it is stored, and any other scorer as the task gave it. */
export async function runScorer(state: RowState, slot: string, scorer: Scorer, task: ResultPayload): Promise<void> {
  const workDir = new WorkDir(state);
  const given = scorer.kind === 'judge' ? task : unmasked(task);
  let hasWholeFiles = true;
  const score = async (call: SlotCall): Promise<Finished> => {
    let requestHash: string | undefined;
    const purchases = Object.assign(new Purchases(state, slot, call), {
      scoreWithHash(hash: string): Score | undefined {
        // A scorer that calls a judge may make anything of its verdict, so only a judge's own score can be kept.
        if (scorer.kind !== 'judge') return undefined;
        requestHash = hash;
        return state.scope.origin.keepsScores ? keepEarlierScore(scorer, hash, task, call) : undefined;
      },
      joinsBatches: Boolean(state.scope.run.spec.batchApi),
      checkpoint: (name: string, ask: () => Promise<Score>) =>
        checkpointAnswer(state, scorerCheckpointSlot(slot, name), call, ask),
      baselineOutput:
        scorer.baselineId === undefined
          ? undefined
          : () => call.stopwatch.pausing(() => state.patiently(() => baselineOutputOf(state.scope, state.row))),
    });
    const args = argsOf(state, given, call, workDir, purchases);
    const verdict = withoutQuotedSecrets(await scoreUnlessMasked(scorer, args, given, hasWholeFiles), task);
    if ('skipped' in verdict) return skipped(verdict.reason);
    const { reason, label, classes, pairwise } = verdict;
    return { state: 'done', score: verdict.score, payload: { reason, label, classes, pairwise, requestHash } };
  };
  try {
    if (task.trace !== undefined) {
      await scoreTraceOnce(state, scorer, { ...task, trace: task.trace }, score);
      return;
    }
    if (task.evidence !== undefined) hasWholeFiles = await workDir.restore(task.evidence);
    const monitored = task.recorded?.monitored && traceOf(state.row, task, state.scope.run.spec.config);
    await attempt(state, slot, monitored ? ifFitToScore(monitored, scorer, score) : score);
  } finally {
    if (workDir.isUsed) await workDir.remove();
  }
}

const skipped = (reason: string): Finished => ({ state: 'skipped', payload: { reason } });

async function checkpointAnswer(
  state: RowState,
  slot: string,
  call: SlotCall,
  ask: () => Promise<Score>,
): Promise<Score> {
  const stored = state.slots.get(slot)?.payload.answer;
  if (stored !== undefined) return stored;
  // A batch's replies are kept until the score is made, and each attempt has to ask for them again.
  if (state.scope.run.spec.batchApi) return ask();
  const startedAt = Date.now();
  const answer = await ask();
  const payload = { answer, startedAt, latencyMs: Date.now() - startedAt };
  await call.stopwatch.pausing(() => call.expenses.commit(plainResult(slot, 'done', state.scope.run.pass, payload)));
  return answer;
}

function keepEarlierScore({ name }: Scorer, hash: string, task: ResultPayload, call: SlotCall): Score | undefined {
  const earlier = task.earlierScores?.find((score) => score.name === name && score.requestHash === hash);
  if (earlier === undefined) return undefined;
  const { score, reason, label, pairwise, isPriced } = earlier;
  call.expenses.add({ ...NOTHING_SPENT, charges: reusedCalls(pairwise ? 2 : 1, isPriced ? 0 : undefined) });
  return { score, reason, label, pairwise };
}

/** Each scorer gets copies, so that one which sorts or edits a value cannot change another's score. */
function argsOf(
  { row, scope }: RowState,
  task: ResultPayload,
  call: SlotCall,
  workDir: WorkDir,
  purchases: Purchases,
): ScorerArgs {
  let trace: Trace | undefined;
  const readTrace = (): Trace => (trace ??= guardLatency(copyJson(traceOf(row, task, scope.run.spec.config))));
  const args: Omit<ScorerArgs, LazyField> & TraceOrigin & { [ENGINE]: Purchases } = {
    id: row.id,
    index: row.index,
    trial: row.trial,
    input: task.trace?.input ?? copyJson(row.input),
    expectedOutput: copyJson(row.expectedOutput),
    variables: copyJson(row.variables),
    metadata: copyJson(row.metadata),
    output: copyJson(task.value),
    params: copyJson(scope.run.spec.config.params),
    [FROM_TASK]: task.trace === undefined,
    [ENGINE]: purchases,
    cached: purchases.cached,
    record: ({ usage, cost, model }) => call.recorder.record({ usage, cost, model }),
  };
  return withLazyFields(args, { readTrace, workDir, call });
}

type LazyField = 'trace' | 'workDir' | 'signal';

const withLazyFields = lazyFields<
  { readTrace: () => Trace; workDir: WorkDir; call: SlotCall },
  Pick<ScorerArgs, LazyField>
>({
  trace: ({ readTrace }) => readTrace(),
  workDir: ({ workDir }) => workDir.path,
  signal: ({ call }) => call.signal,
});

/** `null < 500` is true, so a scorer that was given an unknown latency would pass it. */
function guardLatency(trace: ReturnType<typeof traceOf>): Trace {
  const get = (): never => {
    throw evalsError('InvalidScore', 'trace.latencyMs is unknown, since a call of this row went through a batch API.');
  };
  return (
    trace.latencyMs === null ? Object.defineProperty(trace, 'latencyMs', { get, enumerable: false }) : trace
  ) as Trace;
}
