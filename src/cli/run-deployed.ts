import { invalidInput } from '../common/errors';
import { warn } from '../common/warn';
import { mixedWarning } from '../runs/provenance';
import type { Matrix } from '../runs/variants';
import { Exports, wantsExports } from '../runtime/exports';
import { RunGroup, variantRequests } from '../runtime/matrix';
import { awaitEnding } from '../runtime/run-ending';
import type { RunHandle } from '../runtime/run-handle';
import { keyOf, type RunRequest } from '../runtime/run-input';
import type { Session } from '../runtime/session';
import { startRun, type StartSettings } from '../runtime/start-run';
import { hasPollers } from '../runtime/workflow-status';
import { conclude, noteIfContinued, type OutputOptions } from './conclude';
import { concludeVariants } from './conclude-variants';
import { followDeployedRun } from './follow-run';
import { oneLine, print, printJson } from './terminal';

type DeployedOptions = StartSettings & OutputOptions & { wait?: boolean; matrix?: Matrix };

/** Starts a run, or one for each variant, on the workers of a task queue, and with `wait` follows them to their end. */
export async function runDeployed(session: Session, request: RunRequest, options: DeployedOptions): Promise<void> {
  const { id, input } = request;
  const key = keyOf(input);
  if (!options.wait && wantsExports(options)) throw invalidInput('To compare or export the run, pass --wait too.');
  const variants = options.matrix && 'evaluation' in input ? variantRequests(id, input, options.matrix) : undefined;
  const requests = variants ?? [{ key, ...request }];
  const ids = requests.map((one) => one.id);
  const client = await session.client();
  // Whoever only starts a run may have no way into the store.
  const storeAtHand = await session.store().catch(() => undefined);
  if (storeAtHand !== undefined) for (const runId of ids) await noteIfContinued(storeAtHand, runId);

  const exports = await Exports.prepare(session, options, requests);
  const start = (one: RunRequest) => startRun(client, one, options);
  if (!options.wait) {
    for (const one of requests) {
      await start(one);
      await (options.json
        ? printJson({ runId: one.id, key, status: 'running' })
        : print(`Started run ${oneLine(one.id, 200)}.`));
    }
    return warnIfNoWorker(session, options.taskQueue);
  }

  const store = await session.store();
  async function follow<Ending>(runs: Pick<RunHandle, 'progress'>, ending: Promise<Ending>): Promise<Ending> {
    const [ended] = await Promise.all([
      followDeployedRun(runs, key, ending, ids),
      warnIfNoWorker(session, options.taskQueue),
    ]);
    for (const runId of ids) {
      // The worker has warned too, but in its own log.
      const edited = (await store.runs.find(runId))?.spec.provenance?.edited;
      if (edited !== undefined) warn(mixedWarning(runId, edited));
    }
    return ended;
  }
  try {
    if (variants === undefined) {
      const handle = await start(request);
      await conclude(session, exports, await follow(handle, awaitEnding(handle, key, store)), options);
    } else {
      const group = new RunGroup(variants, start, (handle) => awaitEnding(handle, key, store));
      await concludeVariants(session, exports, { id, key }, await follow(group, group.ending), options);
    }
  } finally {
    await exports.finish();
  }
}

export async function warnIfNoWorker(session: Session, taskQueue: string): Promise<void> {
  if (await hasPollers(await session.client(), taskQueue)) return;
  warn(`no worker polls the task queue "${oneLine(taskQueue)}". Runs wait until one does: temporal-evals worker FILE`);
}
