import type { RunContext } from '../backends/backend';
import { configOf, type Definition, scorersOf } from '../definitions/definition';
import { rescoreFingerprints, scorerFingerprints, taskFingerprints } from '../definitions/fingerprints';
import { type EvalsError, evalsError } from '../errors/errors';
import { configChanges } from '../runs/config';
import { editedParts } from '../runs/provenance';
import { isLoaded, type RunRecord } from '../runs/run';
import type { Store } from '../store/store';
import type { WorkerState } from './worker-state';

/** What a built-in step knows of where it runs. */
export interface StepScope {
  worker: WorkerState;
  store: Store;
  runId: string;
  workflowId: string;
  taskQueue: string;
  /** The Temporal run id. */
  execution: string;
  signal: AbortSignal;
}

export interface RunScope extends StepScope {
  run: RunRecord;
  definition: Definition;
}

/** Finds the run and its definition. A worker whose code has changed since the pass began may not add to it. */
export async function enterRun(scope: StepScope): Promise<RunScope> {
  const run = await scope.store.runs.find(scope.runId);
  if (run === undefined || !isLoaded(run)) {
    throw evalsError(
      'RunNotFound',
      `This worker's store has no run "${scope.runId}". A run begins with loadRows or sampleTraces, ` +
        'and all workers of a task queue need the same store (EVALS_DATABASE_URL).',
    );
  }
  const definition = scope.worker.catalog.get(run.spec.kind, run.key);
  const changes = configChanges(run.spec.config, configFor(definition, run));
  if (definition.backend?.name !== run.spec.backend) changes.push('backend');
  if (changes.length > 0) throw configurationChanged(run.id, changes);
  const bound = await definition.backend?.bind?.(backendContext({ ...scope, run }), definition);
  const scorers = scorersOf({ ...definition, ...bound }, run.spec.baseline?.pinned);
  return { ...scope, run, definition: { ...definition, ...bound, scorers } };
}

const compared = new WeakMap<WorkerState, string>();

/** A worker that is deployed with edited code during a pass makes the run one of more than one version. */
export async function noteEditedCode({ worker, store, run, definition }: RunScope): Promise<void> {
  const { provenance, rescore, config } = run.spec;
  const pass = `${run.ref} ${run.pass}`;
  if (provenance === undefined || definition.kind !== 'evaluation' || compared.get(worker) === pass) return;
  const code = rescore === undefined ? taskFingerprints(definition, config.params) : rescoreFingerprints(definition);
  const fingerprints = { ...scorerFingerprints(definition), ...(definition.version === undefined && code) };
  const edited = [...new Set([...(provenance.edited ?? []), ...editedParts(provenance, { fingerprints })])];
  if (edited.length > (provenance.edited?.length ?? 0))
    await store.runs.setSpec(run, { ...run.spec, provenance: { ...provenance, edited } });
  compared.set(worker, pass);
}

/** A rescored run's outputs stay those of the run it came from, whatever the task is today. */
export function configFor(definition: Definition, { spec }: Pick<RunRecord, 'spec'>): RunRecord['spec']['config'] {
  const config = configOf(definition, spec.config.params, spec.baseline?.pinned);
  return spec.rescore === undefined ? config : { ...spec.config, scorers: config.scorers, leftOut: config.leftOut };
}

export function configurationChanged(runId: string, changes: string[]): EvalsError {
  return evalsError(
    'ConfigurationChanged',
    `Run "${runId}" began with another configuration. Changed: ${changes.join(', ')}. ` +
      `To score its outputs with today's scorers, use "temporal-evals rescore ${runId}". ` +
      'To start afresh, use a new id. To mix old and new results in this run, pass --allow-changed.',
  );
}

export function backendContext({
  store,
  run,
  execution,
  signal,
}: Pick<RunScope, 'store' | 'run' | 'execution' | 'signal'>): RunContext {
  return {
    runId: run.id,
    execution,
    config: run.spec.config,
    signal,
    state: store.backendState(run.id),
    rows: () => store.rows.stream(run.ref, run.total),
    total: run.total,
  };
}

/** The backend's run. Only createRun chooses it, so this also tells that a pass is open. */
export function targetOf({ run }: RunScope): string {
  if (run.target !== undefined) return run.target;
  throw evalsError('RunNotCreated', `Run "${run.id}" has no pass yet. Call createRun before this step.`);
}
