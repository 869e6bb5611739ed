import { invalidInput } from '../common/errors';
import { awaitEnding } from '../runtime/run-ending';
import { keyOf, type RunInput } from '../runtime/run-input';
import { startRun, type StartSettings } from '../runtime/start-run';
import { hasPollers } from '../runtime/workflow-status';
import { followDeployedRun, noteIfContinued, type OutputOptions, wantsExports, withConclusion } from './follow-run';
import type { Session } from './session';
import { note, oneLine, print, printJson } from './terminal';

/** Starts a run on the workers of a task queue, and with `wait` follows it to its end. */
export async function runDeployed(
  session: Session,
  input: RunInput,
  options: StartSettings & OutputOptions & { wait?: boolean },
): Promise<void> {
  const { taskQueue, id, wait, json } = options;
  if (!wait && wantsExports(options)) throw invalidInput('To compare or export the run, pass --wait too.');
  const client = await session.client();
  // Whoever only starts a run may have no way into the store.
  await session.store().then(
    (store) => noteIfContinued(store, id),
    () => undefined,
  );

  await withConclusion(options, [{ input, id }], undefined, async (conclude) => {
    const handle = await startRun(client, input, options);
    const key = keyOf(input);
    await warnIfNoWorker(session, taskQueue);
    if (!wait)
      return json ? printJson({ runId: id, key, status: 'running' }) : print(`Started run ${oneLine(id, 200)}.`);

    const store = await session.store();
    await conclude(await followDeployedRun({ handle, key, ending: awaitEnding(handle, key, store) }), store);
  });
}

export async function warnIfNoWorker(session: Session, taskQueue: string): Promise<void> {
  if (await hasPollers(await session.client(), taskQueue)) return;
  note(
    `warning: no worker polls the task queue "${oneLine(taskQueue)}". Runs wait until one does: temporal-evals worker FILE`,
  );
}
