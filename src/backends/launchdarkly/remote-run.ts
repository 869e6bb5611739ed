import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { messageOf } from '../../errors/errors';
import type { RunStatus } from '../../steps/summary';
import { hashJson } from '../../text/json';
import type { BackendContext, RunContext } from '../backend';
import { type DatasetRef, isUnchanged } from './hosted-dataset';
import { planOf } from './plan';
import { evaluationOf, type RemoteEvaluation } from './reconcile';
import { encodePath, ignore, receive, send, statusOf } from './rest';
import type { Settings } from './settings';
import { note } from './state';
import { toUploadedRow, uploadBatches } from './upload';

const CANCEL_DELAYS_MS = [500, 1000, 2000];
const DEAD_STATES = ['CANCELLED', 'PERMANENT_ERROR'];
const FINISHED_STATES = ['EVALUATED', 'COMPLETE'];

export interface RemoteRun {
  id: string;
  /** As it was when the run was created, which is the version that the run pins. */
  evaluation: RemoteEvaluation;
  /** Without one, the rows are uploaded. */
  dataset?: DatasetRef;
  uploaded: number;
  /** Of all that decides what its results mean. */
  configHash: string;
  /** The last pass that chose it. */
  pass: number;
  /** `abandoned` is from the moment that a cancel may have been sent. */
  phase: 'open' | 'delivered' | 'abandoned';
}

const remoteRuns = note<RemoteRun>('LaunchDarkly run');
export const remoteRunOf = (context: BackendContext): Promise<RemoteRun> => remoteRuns.from('createRun', context);

/** The id of the run that was sent an error. It is written before the flush, which may arrive and still fail. */
export const runWithErrors = note<string>('LaunchDarkly run with errors');

export const pathOf = ({ evaluation, id }: RemoteRun): string[] => ['evaluations', evaluation.id, 'runs', id];
export const urlOf = ({ uiBaseUri, projectKey }: Settings, run: RemoteRun): string =>
  `${uiBaseUri}/${encodePath(['projects', projectKey, 'ai', ...pathOf(run)])}`;

/** Gives the id of the remote run that this pass delivers to, once that has all its rows. */
export async function openRemoteRun(settings: Settings, context: RunContext & { pass: number }): Promise<string> {
  const { pass, config, signal } = context;
  const [plan, evaluation] = [await planOf(context), await evaluationOf(context)];
  const configHash = hashJson([config, plan.snapshot, evaluation.id]);

  let run = await remoteRuns.get(context);
  if (run === undefined || !(await keepOrRetire(settings, context, run, configHash))) {
    const dataset = await stillHosted(settings, context, plan.dataset);
    signal.throwIfAborted();
    // No signal: to abort this request would lose the id of a run that then could not be cancelled.
    const body = { source: 'api', datasetId: dataset?.id };
    const request = { method: 'POST', path: ['evaluations', evaluation.id, 'runs'], body } as const;
    const { id } = await receive(settings, request, z.object({ id: z.string().min(1) }));
    run = { id, evaluation, dataset, uploaded: 0, configHash, pass, phase: 'open' };
  }
  run.pass = pass;
  await remoteRuns.set(context, run);

  if (run.dataset !== undefined || run.uploaded === context.total) return run.id;
  for await (const rows of uploadBatches(context.rows(), run.uploaded)) {
    await send(settings, { method: 'POST', path: [...pathOf(run), 'dataset-rows'], body: { rows }, signal });
    run.uploaded += rows.length;
    await remoteRuns.set(context, run);
  }
  return run.id;
}

/**
 * Whether an earlier remote run can take this pass's results. Nobody knows if ingest lets an event replace an
 * earlier one, so a run is kept only if no row would get a second, different result. One that is not is cancelled.
 */
async function keepOrRetire(
  settings: Settings,
  context: RunContext & { pass: number },
  run: RemoteRun,
  configHash: string,
): Promise<boolean> {
  const fits = run.phase !== 'abandoned' && run.configHash === configHash;
  if (fits && run.pass === context.pass) return true;

  const request = { method: 'GET', path: pathOf(run), signal: context.signal } as const;
  const found = await receive(settings, request, z.object({ state: z.string() })).catch(ignore(404));
  if (found === undefined || DEAD_STATES.includes(found.state)) return false;
  if (fits && (await runWithErrors.get(context)) !== run.id) return true;
  if (run.phase !== 'delivered' && !FINISHED_STATES.includes(found.state)) await abandon(settings, context, run);
  return false;
}

/** A run on a hosted dataset gets that dataset's rows of today. If those differ, the run's own are uploaded. */
async function stillHosted(
  settings: Settings,
  context: RunContext,
  dataset?: DatasetRef,
): Promise<DatasetRef | undefined> {
  if (dataset === undefined || (await isUnchanged(settings, dataset, context))) return dataset;
  for await (const row of context.rows()) toUploadedRow(row);
  return undefined;
}

export async function closeRemoteRun(
  settings: () => Settings,
  context: BackendContext,
  status: RunStatus,
): Promise<void> {
  const run = await remoteRuns.get(context);
  // A run that an earlier pass delivered in full is a result, whatever became of this pass.
  if (run === undefined || run.phase === 'delivered') return;
  if (status !== 'completed') await abandon(settings(), context, run);
  else if (run.phase === 'open') await remoteRuns.set(context, { ...run, phase: 'delivered' });
}

/** A failed cancel is only a warning, which leaves the run's own failure as the one that is reported. */
async function abandon(settings: Settings, context: BackendContext, run: RemoteRun): Promise<void> {
  const { signal } = context;
  const cancel = async ([delay, ...later]: number[]): Promise<void> => {
    try {
      await send(settings, { method: 'POST', path: [...pathOf(run), 'cancel'], signal });
    } catch (error) {
      signal.throwIfAborted();
      const status = statusOf(error) ?? 503;
      // It is gone, or has ended by itself.
      if (status === 404 || status === 409) return;
      if (delay !== undefined && (status >= 500 || status === 429)) {
        await sleep(delay * (1 + Math.random()), undefined, { signal });
        return cancel(later);
      }
      process.stderr.write(`warning: ${urlOf(settings, run)} could not be cancelled: ${messageOf(error)}\n`);
    }
  };
  await remoteRuns.set(context, { ...run, phase: 'abandoned' });
  await cancel(CANCEL_DELAYS_MS);
}
