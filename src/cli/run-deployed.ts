import { awaitEnding } from '../runtime/run-ending';
import { keyOf, type RunInput, startRun, type StartSettings } from '../runtime/start-run';
import { hasPollers } from '../runtime/workflow-status';
import { concludeRun, followDeployedRun, noteIfContinued, type OutputOptions } from './follow-run';
import type { Session } from './session';
import { note, oneLine, print, printJson } from './terminal';

/** Starts a run on the workers of a task queue, and with `wait` follows it to its end. */
export async function runDeployed(
  session: Session,
  input: RunInput,
  { wait, json, ...settings }: StartSettings & OutputOptions & { wait?: boolean },
): Promise<void> {
  const client = await session.client();
  const { taskQueue, id } = settings;
  // Whoever only starts a run may have no way into the store.
  await session.store().then(
    (store) => noteIfContinued(store, id),
    () => undefined,
  );

  const handle = await startRun(client, input, settings);
  const key = keyOf(input);
  await warnIfNoWorker(session, taskQueue);
  if (!wait) return json ? printJson({ runId: id, key, status: 'running' }) : print(`Started run ${oneLine(id, 200)}.`);

  const store = await session.store();
  const summary = await followDeployedRun({ handle, key, ending: awaitEnding(handle, key, store) });
  await concludeRun(summary, store, { json });
}

export async function warnIfNoWorker(session: Session, taskQueue: string): Promise<void> {
  if (await hasPollers(await session.client(), taskQueue)) return;
  note(
    `warning: no worker polls the task queue "${oneLine(taskQueue)}". Runs wait until one does: temporal-evals worker FILE`,
  );
}
