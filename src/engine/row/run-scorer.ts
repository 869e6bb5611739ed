import { copyJson } from '../../common/json';
import { type ResultPayload, scoreSlot } from '../../runs/result';
import { traceOf } from '../../runs/row-result';
import { FROM_TASK, type TraceOrigin } from '../../scorers/trace-origin';
import type { Scorer, ScorerArgs } from '../../scorers/types';
import type { Trace } from '../../traces/trace';
import { attempt, type Finished, type Retry } from './attempt';
import type { Call } from './call';
import type { RowState } from './row-state';
import { scoreTraceOnce } from './score-trace';
import { WorkDir } from './work-dir';

/** Scores the task's stored output. */
export async function runScorer(state: RowState, scorer: Scorer, task: ResultPayload): Promise<Retry | undefined> {
  const workDir = new WorkDir(state);
  const score = async (call: Call): Promise<Finished> => {
    const verdict = await scorer(argsOf(state, task, call, workDir));
    if ('skipped' in verdict) return skipped(verdict.reason);
    return { state: 'done', score: verdict.score, payload: { reason: verdict.reason, classes: verdict.classes } };
  };
  try {
    if (task.trace !== undefined) return await scoreTraceOnce(state, scorer, { ...task, trace: task.trace }, score);
    if (task.evidence !== undefined) await workDir.restore(task.evidence);
    return await attempt(state, scoreSlot(scorer), score);
  } finally {
    await workDir.remove();
  }
}

const skipped = (reason: string): Finished => ({ state: 'skipped', payload: { reason } });

/** Each scorer gets copies, so that one which sorts or edits a value cannot change another's score. */
function argsOf({ row, scope }: RowState, task: ResultPayload, call: Call, workDir: WorkDir): ScorerArgs & TraceOrigin {
  let trace: Trace | undefined;
  return {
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
    get trace() {
      return (trace ??= copyJson(traceOf(row, task, scope.run.spec.config)));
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
