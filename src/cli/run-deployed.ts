import { invalidInput } from '../common/errors';
import { warn } from '../common/warn';
import { mixedWarning } from '../runs/provenance';
import { Exports, wantsExports } from '../runtime/exports';
import { awaitEnding } from '../runtime/run-ending';
import { keyOf, type RunRequest } from '../runtime/run-input';
import type { Session } from '../runtime/session';
import { startRun, type StartSettings } from '../runtime/start-run';
import { hasPollers } from '../runtime/workflow-status';
import { conclude, noteIfContinued, type OutputOptions } from './conclude';
import { followDeployedRun } from './follow-run';
import { oneLine, print, printJson } from './terminal';

/** Starts a run on the workers of a task queue, and with `wait` follows it to its end. */
export async function runDeployed(
  session: Session,
  request: RunRequest,
  options: StartSettings & OutputOptions & { wait?: boolean },
): Promise<void> {
  const { id } = request;
  const key = keyOf(request.input);
  if (!options.wait && wantsExports(options)) throw invalidInput('To compare or export the run, pass --wait too.');
  const client = await session.client();
  // Whoever only starts a run may have no way into the store.
  await session.store().then(
    (store) => noteIfContinued(store, id),
    () => undefined,
  );

  const exports = await Exports.prepare(session, options, [{ key, ...request }]);
  const handle = await startRun(client, request, options);
  await warnIfNoWorker(session, options.taskQueue);
  if (!options.wait)
    return options.json ? printJson({ runId: id, key, status: 'running' }) : print(`Started run ${oneLine(id, 200)}.`);

  const store = await session.store();
  const summary = await followDeployedRun(handle, key, awaitEnding(handle, key, store));
  // The worker has warned too, but in its own log.
  const edited = (await store.runs.find(id))?.spec.provenance?.edited;
  if (edited !== undefined) warn(mixedWarning(id, edited));
  try {
    await conclude(session, exports, summary, options);
  } finally {
    await exports.finish();
  }
}

export async function warnIfNoWorker(session: Session, taskQueue: string): Promise<void> {
  if (await hasPollers(await session.client(), taskQueue)) return;
  warn(`no worker polls the task queue "${oneLine(taskQueue)}". Runs wait until one does: temporal-evals worker FILE`);
}
