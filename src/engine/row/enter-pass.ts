import { Context } from '@temporalio/activity';
import type { Limits } from '../../runs/pass';
import { scoreSlot } from '../../runs/result';
import { rowJudge } from '../../runs/row-status';
import { RowMetrics } from '../metrics';
import { enterRun, noteEditedCode, type RunScope, type StepScope, targetOf } from '../run-scope';
import { abortReason } from './abort';
import { supersededPass } from './holder';
import { originOf } from './origin';
import type { RowScope } from './row-state';

export function limitsOf(scope: Parameters<typeof originOf>[0], origin = originOf(scope)): Limits {
  const { concurrency = origin.concurrency, haltAfter, tokenBudget, costBudget, minPersistedRatio } = scope.definition;
  const { total, spec } = scope.run;
  const { stopEarly, trials = 1, config } = spec;
  const stopPlan = stopEarly && { ...stopEarly, total, trials, scorers: config.scorers, minPersistedRatio };
  return {
    concurrency,
    haltAfter,
    tokenBudget,
    costBudget,
    stopPlan,
    usesBatchApi: Boolean(spec.batchApi),
  };
}

/** Does once for an activity what all of its rows need. The scope's `signal` then tells when those must stop. */
export async function enterPass(step: StepScope, pass: number | undefined): Promise<RowScope> {
  const scope = await enterRun(step);
  if (pass !== undefined && pass !== scope.run.pass) throw supersededPass(scope.run);
  targetOf(scope);
  await noteEditedCode(scope);
  step.signal.throwIfAborted();
  return rowScopeOf({ ...scope, signal: signalForRows(scope) });
}

export function rowScopeOf(scope: RunScope): RowScope {
  const { store, run, worker, definition } = scope;
  const origin = originOf(scope);
  return {
    ...scope,
    origin,
    holder: worker.holder(store, run, limitsOf(scope, origin)),
    scorers: new Map(definition.scorers.map((scorer) => [scoreSlot(scorer), scorer])),
    judge: rowJudge(run.spec.config.scorers),
    metrics: new RowMetrics(run.key),
  };
}

/**
 * Temporal also gives up on an activity that only missed its heartbeats, as when a task blocks the thread, and on
 * those of a run that is reset. Their rows go on for as long as their claims hold, since their calls are paid for.
 */
function signalForRows({ signal, workflowId, execution }: RunScope): AbortSignal {
  const context = Context.current();
  const controller = new AbortController();
  const cancelled = (): void => controller.abort(abortReason('cancelled', 'The run was cancelled.'));
  const shutdown = (): void => controller.abort(abortReason('shutdown', 'Another attempt will go on with this row.'));
  async function passOn(): Promise<void> {
    const { cancelRequested = false, notFound = false, timedOut = false } = context.cancellationDetails ?? {};
    if (!notFound && !timedOut) {
      (cancelRequested ? cancelled : shutdown)();
      return;
    }
    const { runId, status } = await context.client.workflow.getHandle(workflowId).describe();
    if (runId === execution && status.name !== 'RUNNING') cancelled();
  }
  signal.addEventListener('abort', () => void passOn().catch(() => undefined));
  return controller.signal;
}
