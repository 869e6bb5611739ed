import { setTimeout as sleep } from 'node:timers/promises';
import { withRetryAdvice } from '../client/abandoned-runs';
import { keyOf, type RunInput } from '../client/run-input';
import type { Session } from '../client/session';
import { newRunId } from '../client/start-run';
import { Catalog } from '../definitions/definition';
import { loadDefinitions } from '../definitions/load-files';
import { Driver, type Job, jobOf } from '../runner/driver';
import { LocalRunner, newCommandQueue } from '../runner/local-runner';
import type { RunEnding, RunGroup } from '../runner/run-group';
import type { RunReader } from '../runs/reader';
import { isLoaded } from '../runs/run';
import type { Matrix } from '../runs/variants';
import type { RunSummary } from '../steps/summary';
import type { Store } from '../store/store';
import { isListening, LOOPBACK } from '../temporal-server/ports';
import {
  findOrStartTemporal,
  requireTemporal,
  type TemporalTarget,
  temporalSettings,
} from '../temporal-server/temporal-target';
import type { JsonObject } from '../text/json';
import { concludeDropped, noteContinued, type OutputOptions, printConclusions } from './conclude';
import { adviseDotenv } from './dotenv';
import { EXIT, exitCode, raiseExitCode } from './exit-codes';
import { withProgress } from './progress';
import { onStopSignal } from './signals';
import { commandPid, isSupervised, lastingName, recall, remember, report } from './supervisor/child';
import { note, reserveStdout } from './terminal';
import type { Round } from './watch/round';

export interface LocalOptions extends OutputOptions {
  /** Of the only run, or the start of those of its variants. Default: a new one for each. */
  id?: string;
  /** Makes this process one round of a watch. */
  watch?: boolean;
}

/**
 * Runs, one after another and on a worker of this command's own, what `plan` picks from the files' definitions.
 * If a row ends this process, the next one comes here again, and goes on by what this one has remembered.
 */
export async function runLocally(
  session: Session,
  files: string[],
  options: LocalOptions,
  plan: (catalog: Catalog) => (RunInput & { matrix?: Matrix })[],
): Promise<void> {
  if (options.json) reserveStdout();
  const target = await temporalForCommand();
  session.cleanup.add(() => target.embedded?.stop());

  const taskQueue = lastingName('task queue', newCommandQueue);
  const worker = { target, taskQueue, pid: commandPid };
  const round = options.watch ? await (await import('./watch/round')).Round.next(session, worker) : undefined;
  if (options.watch && round === undefined) return;

  const loaded = await (round?.load(files) ?? loadDefinitions(files));
  const catalog = new Catalog(loaded, files.length === 1 ? String(files[0]) : 'What these files export');
  const jobs: Job[] = [];
  for (const { matrix, ...given } of plan(catalog)) {
    const key = keyOf(given);
    const id = lastingName(`id of ${key}`, () => options.id ?? newRunId(key));
    jobs.push(jobOf({ id, input: (await round?.pin(given)) ?? given }, matrix));
  }

  await Driver.use(session, jobs, options, async (driver) => {
    const definitions = loaded.map((definition) => driver.guard(definition));
    const runner = round?.readyRunner(definitions) ?? (await LocalRunner.open(session, { ...worker, definitions }));
    const store = await session.store();
    for (const job of jobs) {
      const earlier = recall(`concluded ${job.id}`) as Concluded | undefined;
      if (earlier !== undefined) {
        raiseExitCode(earlier.exitCode);
        await driver.restore(job, earlier.ids);
        continue;
      }
      const concluded = await driver.drive(job, runner, {
        ...printConclusions(store, job, options),
        onContinued(run) {
          if (run.spec.taskQueue !== taskQueue) noteContinued(run);
        },
        follow: (group) => follow(store, group, job.key, round),
      });
      if (concluded.length === 0) {
        raiseExitCode(EXIT.failed);
        return;
      }

      const runs = concluded.flatMap(({ run, refusal }) => (refusal === undefined ? [run] : []));
      if (job.variants === undefined && runs[0]?.summary.status === 'completed') await round?.printFlips(job, options);
      adviseDotenv((await Promise.all(runs.map(errorTextOf))).join('\n'));
      remember(`concluded ${job.id}`, { exitCode: exitCode(), ids: runs.map(({ summary }) => summary.runId) });
      if (wasStopped || runs.some(isCancelled)) return;
    }
    await concludeDropped(driver.dropped, options);
  });
}

/** The server for a command's own worker. An embedded one is the supervisor's, which also deals with its failures. */
async function temporalForCommand(): Promise<TemporalTarget> {
  if (!isSupervised) return findOrStartTemporal();
  const { serverPort } = report({ wantsServer: true });
  if (serverPort === undefined) return requireTemporal();

  const address = `${LOOPBACK}:${serverPort}`;
  const embedded = {
    address,
    crashed: new Promise<never>(() => undefined),
    async ready() {
      while (!(await isListening(serverPort))) await sleep(10);
    },
    stop: () => Promise.resolve(),
  };
  return { namespace: temporalSettings().namespace, connectionOptions: { address }, embedded };
}

/** What a process leaves its successor of a job that it has printed and exported. */
interface Concluded extends JsonObject {
  exitCode: number;
  /** Of its runs, but for variants that were refused. */
  ids: string[];
}

const isCancelled = ({ summary }: { summary: RunSummary }): boolean => summary.status === 'cancelled';

/** Set by Ctrl-C or SIGTERM. */
let wasStopped = false;

/** Gives nothing if a change of the files has overtaken the runs. */
async function follow(store: Store, runs: RunGroup, key: string, round?: Round): Promise<RunEnding[] | undefined> {
  const stopListening = onStopSignal(() => {
    wasStopped = true;
    void stop(store, runs);
  });
  const ending = round?.follow(runs, runs.ending) ?? runs.ending;
  const endings = await withProgress(store, runs, key, ending).finally(stopListening);
  return endings.some(isCancelled) && round?.isOvertaken() ? undefined : endings;
}

/** Cancels the runs, but for those with batches: a closed laptop or a CI job's time limit must not throw those away. */
async function stop(store: Store, runs: RunGroup): Promise<void> {
  const stops = (await runs.started()).map(async (handle) => {
    const run = await store.runs.find(handle.runId).catch(() => undefined);
    // One that has no batch yet may be about to send its first.
    const leaves = run?.spec.batchApi && isLoaded(run);
    return { handle, left: leaves ? run : undefined };
  });
  const all = await Promise.all(stops);
  const what = all.some(({ left }) => left)
    ? 'Stopping. Batches stay open at the provider'
    : 'Cancelling. Finished rows are kept';
  note(`\n${what}. Press Ctrl-C again to quit at once.`);
  await Promise.allSettled(
    all.map(async ({ handle, left }) => {
      if (left === undefined) return handle.cancel();
      const message = 'Its command was stopped, which leaves any batch open at the provider.';
      const failure = withRetryAdvice(left.id, { type: 'Terminated', message });
      // If this fails, the run is closed when its workflow's end is noticed.
      if (left.status === 'running')
        await store.runs
          .close(left.id, { status: 'failed', failure, summary: undefined }, left.updatedAt)
          .catch(() => undefined);
      await handle.terminate(message);
    }),
  );
}

/** The run's own failure, and one message for each cause of its errors. */
async function errorTextOf(run: RunReader): Promise<string> {
  const { failure, errors } = run.summary;
  const texts = [failure?.message];
  for await (const row of run.rowsAt(errors.map(({ firstIndex }) => firstIndex)))
    texts.push(row.error, ...row.scores.map(({ error }) => error));
  return texts.join('\n');
}
