import { isFolder } from '../bundle/load-bundle';
import { awaitEnding } from '../client/run-ending';
import type { RunRequest } from '../client/run-input';
import type { Session } from '../client/session';
import { startRun, type StartSettings } from '../client/start-run';
import { hasPollers } from '../client/workflow-status';
import { invalidInput } from '../errors/errors';
import { warn } from '../errors/warn';
import { wantsExports } from '../exports/exports';
import { Driver, findContinued, type Job, jobOf, runsOf } from '../runner/driver';
import type { RunEnding, RunGroup, Runner } from '../runner/run-group';
import { mixedWarning } from '../runs/provenance';
import type { Matrix } from '../runs/variants';
import { noteContinued, type OutputOptions, printConclusions } from './conclude';
import { endCommand } from './ending';
import { EXIT } from './exit-codes';
import { withProgress } from './progress';
import { onStopSignal } from './signals';
import { note, oneLine, print, printJson } from './terminal';

type DeployedOptions = StartSettings & OutputOptions & { wait?: boolean; matrix?: Matrix };

/** Starts a run, or one for each variant, on the workers of a task queue, and with `wait` follows them to their end. */
export async function runDeployed(session: Session, request: RunRequest, options: DeployedOptions): Promise<void> {
  const job = jobOf(options.wait ? request : leftToWorkflow(request, options), options.matrix);
  const client = await session.client();
  const runner: Runner = {
    isLocal: false,
    start: (run) => startRun(client, run, options),
    ending: async (handle) => {
      const store = await session.store();
      return awaitEnding(handle.runId, handle.result(), job.key, store);
    },
  };
  if (!options.wait) return startOnly(session, job, runner, options);

  await Driver.use(session, [job], options, async (driver) =>
    driver.drive(job, runner, {
      ...printConclusions(await session.store(), job, options),
      onContinued: noteContinued,
      follow: (runs) => follow(session, job, runs, options.taskQueue),
    }),
  );
}

/** With nobody waiting, the workflow finds the baseline itself, and nothing can be exported. */
function leftToWorkflow(
  { id, input }: RunRequest,
  { baseline, alpha, minPaired, ...rest }: DeployedOptions,
): RunRequest {
  if (wantsExports(rest)) throw invalidInput('To export the run, pass --wait too.');
  if (typeof baseline !== 'string') {
    if ((alpha ?? minPaired) !== undefined) throw invalidInput('--alpha and --min-paired need --baseline.');
    return { id, input };
  }
  if (isFolder(baseline)) throw invalidInput(`The workers do not have the folder ${baseline}, so pass --wait too.`);
  return { id, input: { ...input, baseline, alpha, minPaired } };
}

async function startOnly(session: Session, job: Job, runner: Runner, options: DeployedOptions): Promise<void> {
  // Whoever only starts a run may have no way into the store.
  for (const run of await findContinued(session, job).catch(() => [])) noteContinued(run);
  for (const run of runsOf(job)) {
    await runner.start(run);
    await (options.json
      ? printJson({ runId: run.id, key: job.key, status: 'running' })
      : print(`Started run ${oneLine(run.id, 200)}.`));
  }
  await warnIfNoWorker(session, options.taskQueue);
}

/** Ctrl-C only stops the waiting. */
async function follow(session: Session, job: Job, runs: RunGroup, taskQueue: string): Promise<RunEnding[]> {
  const { ids } = runs;
  const stopListening = onStopSignal(() => {
    const commands = ids.map((id) => `temporal-evals cancel ${oneLine(id, 200)}`).join('\n');
    note(
      ids.length === 1 ? `\nThe run goes on. To stop it: ${commands}` : `\nThe runs go on. To stop them:\n${commands}`,
    );
    endCommand(EXIT.failed);
  });
  const store = await session.store();
  const [endings] = await Promise.all([
    withProgress(store, runs, job.key, runs.ending).finally(stopListening),
    runs.started().then((handles) => (handles.length > 0 ? warnIfNoWorker(session, taskQueue) : undefined)),
  ]);
  for (const id of ids) {
    // The worker has warned too, but in its own log.
    const edited = (await store.runs.find(id))?.spec.provenance?.edited;
    if (edited !== undefined) warn(mixedWarning(id, edited));
  }
  return endings;
}

export async function warnIfNoWorker(session: Session, taskQueue: string): Promise<void> {
  if (await hasPollers(await session.client(), taskQueue)) return;
  warn(`no worker polls the task queue "${oneLine(taskQueue)}". Runs wait until one does: temporal-evals worker FILE`);
}
