import { Context } from '@temporalio/activity';
import type { z } from 'zod';
import { compareRuns as compare } from '../analysis/compare-runs';
import { syncBatches } from '../engine/provider-batches/sync';
import { deliverRows, recordLostRow } from '../engine/publishing/delivery';
import { publishRun } from '../engine/publishing/publish-run';
import { enterPass } from '../engine/row/enter-pass';
import { backendContext, enterRun, type StepScope, targetOf } from '../engine/run-scope';
import type { WorkerState } from '../engine/worker-state';
import { invalidDefinition } from '../errors/errors';
import { missedGates } from '../runs/gates';
import { withFirstIds } from '../steps/comparison';
import * as contracts from '../steps/contracts';
import type { ImplementedStep, InputOf, OutputOf, RetryPolicy, Step } from '../steps/define-step';
import type { RunSummary } from '../steps/summary';
import { findBaseline, findRun, noteBaselineUse } from '../store/find-run';
import { openToCompare, summarize } from '../store/stored-run';
import { closeRun } from './close-run';
import { createRun } from './create-run';
import { evaluateBatch } from './evaluate-batch';
import { evaluateRow } from './evaluate-row';
import { plainFailure } from './failure';
import { loadRows, sampleTraces } from './load-rows';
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

async function fetchSummary(_input: unknown, step: StepScope): Promise<RunSummary> {
  const scope = await enterRun(step);
  const { store, definition } = scope;
  const run = { ...scope.run, baseline: undefined };
  const local = await summarize(store, run);
  const remote = await definition.backend?.fetchSummary(backendContext(scope), local);
  const summary = remote === undefined ? local : await summarize(store, run, remote);
  await store.runs.setSummary(run.id, summary);
  // A run is no pass while it runs, but this step tells how the gates stand so far.
  return summary.status === 'running' ? { ...summary, passed: missedGates(summary).length === 0 } : summary;
}

async function identifyExecution(
  { continuedFrom }: InputOf<typeof contracts.identifyExecution>,
  { store, execution }: StepScope,
): Promise<OutputOf<typeof contracts.identifyExecution>> {
  return { execution: continuedFrom === undefined ? execution : await store.segments.claim(continuedFrom, execution) };
}

async function persistScores(
  { ranges, died = [] }: InputOf<typeof contracts.persistScores>,
  step: StepScope,
): Promise<OutputOf<typeof contracts.persistScores>> {
  const scope = await enterRun(step);
  const target = targetOf(scope);
  for (const { index, cause } of died) await recordLostRow(scope, index, cause);
  return deliverRows(scope, target, ranges ?? [{ from: 0, to: scope.run.total }]);
}

async function publishEvents(_input: unknown, step: StepScope): Promise<OutputOf<typeof contracts.publishEvents>> {
  const run = await step.store.runs.get(step.runId);
  return { sent: await publishRun(step.worker.catalog.get(run.spec.kind, run.key), run, step) };
}

async function reconcile(_input: unknown, step: StepScope): Promise<OutputOf<typeof contracts.reconcile>> {
  const scope = await enterRun(step);
  const { store, run, definition } = scope;
  await definition.backend?.reconcile(backendContext(scope));
  const version = await store.evaluations.reconcile(run.spec.config);
  await store.runs.setEvaluationVersion(run.id, version);
  return { key: run.key, version };
}

async function compareRuns(
  { base: baseName, candidate: candidateName, ...options }: InputOf<typeof contracts.compareRuns>,
  { store }: StepScope,
): Promise<OutputOf<typeof contracts.compareRuns>> {
  const candidate = await findRun(store, candidateName);
  const base = await findBaseline(store, baseName, candidate.id, { minPaired: options.minPaired });
  await noteBaselineUse(store, base);
  const { comparison } = await compare(
    await openToCompare(store, base),
    await openToCompare(store, candidate),
    options,
  );
  return withFirstIds(comparison, contracts.MAX_LISTED_IDS);
}
