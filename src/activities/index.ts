import { Context } from '@temporalio/activity';
import type { z } from 'zod';
import { invalidDefinition } from '../common/errors';
import { syncBatches } from '../engine/provider-batches/sync';
import { enterPass } from '../engine/row/enter-pass';
import type { StepScope } from '../engine/run-scope';
import type { WorkerState } from '../engine/worker-state';
import * as contracts from '../steps/contracts';
import type { ImplementedStep, RetryPolicy, Step } from '../steps/define-step';
import { closeRun } from './close-run';
import { compareRuns } from './compare-runs';
import { createRun } from './create-run';
import { evaluateBatch } from './evaluate-batch';
import { evaluateRow } from './evaluate-row';
import { plainFailure } from './failure';
import { fetchSummary } from './fetch-summary';
import { identifyExecution } from './identify-execution';
import { loadRows } from './load-rows';
import { persistScores } from './persist-scores';
import { publishEvents } from './publish-events';
import { reconcile } from './reconcile';
import { sampleTraces } from './sample-traces';
import { type Host, toActivity } from './to-activity';

/** The fields by which any built-in step's input may name its run. */
interface Address {
  runId?: string;
  execution?: string;
  evaluation?: string;
  monitor?: string;
}

/** The activities of the built-in steps and of a user's own, by activity type. */
export function createActivities(
  host: Host,
  userSteps: readonly ImplementedStep[],
): Record<string, (input: unknown) => Promise<unknown>> {
  function builtIn<Input extends z.ZodType<object>, Output extends z.ZodType>(
    step: Step<Input, Output>,
    handler: (input: z.output<Input>, scope: StepScope) => Promise<z.input<Output>>,
  ) {
    const implemented = step.implement(async (input) => handler(input, scopeOf(await host.state(), input)));
    const activity = toActivity(implemented, host, async (input) => policyOf(await host.state(), input as Address));
    // Most have no required field, so a caller may well give no input.
    return [step.activityType, (input: unknown) => activity(input ?? {})] as const;
  }

  const activities = new Map([
    builtIn(contracts.loadRows, loadRows),
    builtIn(contracts.sampleTraces, sampleTraces),
    builtIn(contracts.reconcile, reconcile),
    builtIn(contracts.createRun, createRun),
    builtIn(contracts.evaluateRow, evaluateRow),
    builtIn(contracts.evaluateBatch, evaluateBatch),
    builtIn(contracts.syncProviderBatches, async ({ pass, cancel = false }, step) =>
      syncBatches(await enterPass(step, pass), cancel),
    ),
    builtIn(contracts.persistScores, persistScores),
    builtIn(contracts.fetchSummary, fetchSummary),
    builtIn(contracts.closeRun, closeRun),
    builtIn(contracts.publishEvents, publishEvents),
    builtIn(contracts.compareRuns, compareRuns),
    builtIn(contracts.identifyExecution, identifyExecution),
  ]);
  for (const implemented of userSteps) {
    const { id, activityType } = implemented.step;
    if (activities.has(activityType)) throw invalidDefinition(`There is already a step "${id}". Choose another id.`);
    activities.set(activityType, toActivity(implemented, host));
  }
  return Object.fromEntries(activities);
}

function scopeOf(worker: WorkerState, { runId, execution: expected }: Address): StepScope {
  const { info, cancellationSignal: signal } = Context.current();
  const { workflowId = info.activityId, runId: execution = info.activityId } = info.workflowExecution ?? {};
  if (expected !== undefined && expected !== execution) {
    throw plainFailure({
      type: 'WasReset',
      message: 'The workflow was reset. It goes on in a new pass.',
      nonRetryable: true,
      category: 'BENIGN',
    });
  }
  const store = worker.store(info.namespace);
  return { worker, store, runId: runId ?? workflowId, workflowId, taskQueue: info.taskQueue, execution, signal };
}

async function policyOf(worker: WorkerState, address: Address): Promise<RetryPolicy | undefined> {
  const { store, runId } = scopeOf(worker, address);
  const key = address.evaluation ?? address.monitor ?? (await store.runs.get(runId)).key;
  return worker.catalog.find(key)?.retry;
}
