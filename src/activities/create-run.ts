import { Context } from '@temporalio/activity';
import { limitsOf } from '../engine/row/enter-pass';
import { supersededPass } from '../engine/row/holder';
import { backendContext, enterRun, type StepScope } from '../engine/run-scope';
import { invalidInput } from '../errors/errors';
import type * as contracts from '../steps/contracts';
import type { OutputOf } from '../steps/define-step';

/** The target of a run that has no backend but the store. */
const STORE_TARGET = 'store';

export async function createRun(_input: unknown, step: StepScope): Promise<OutputOf<typeof contracts.createRun>> {
  const { store, definition, execution, signal } = await enterRun(step);
  const run = await store.runs.openPass(step.runId, execution);
  const usesBatchApi = run.spec.batchApi ? true : undefined;
  if (usesBatchApi && Context.current().info.workflowType !== 'runEvaluation')
    throw invalidInput('Only runEvaluation sends batches. Start it as a child, or give loadRows batchApi: false.');
  const { report } = await store.claims.exchange({ run, limits: limitsOf({ store, run, definition }), holder: '' });
  if (report === undefined) throw supersededPass(run);

  const target = await definition.backend?.createRun({
    ...backendContext({ store, run, execution, signal }),
    pass: run.pass,
  });
  await store.runs.setTarget(run.id, target ?? STORE_TARGET);

  const { batchSize, haltAfter, tokenBudget, minPersistedRatio, retry, backend } = definition;
  return {
    runId: run.id,
    pass: run.pass,
    total: run.total,
    report,
    settings: {
      concurrency: report.concurrency,
      batchSize,
      maximumAttempts: retry.maximumAttempts,
      haltAfter,
      tokenBudget,
      minPersistedRatio,
      maxOutageMs: definition.maxOutage ?? 0,
      usesBatchApi,
      hasBackend: backend !== undefined,
      waitForSummaryMs: backend?.waitForSummaryMs ?? 0,
    },
  };
}
