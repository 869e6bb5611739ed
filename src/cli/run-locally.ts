import type { JsonObject } from '../common/json';
import { Catalog } from '../definitions/definition';
import { loadDefinitions } from '../definitions/load-files';
import type { RunReader } from '../runs/reader';
import type { Matrix } from '../runs/variants';
import { Exports } from '../runtime/exports';
import { LocalRunner, newCommandQueue } from '../runtime/local-runner';
import { RunGroup, type VariantRequest, variantRequests } from '../runtime/matrix';
import type { RunName } from '../runtime/open-run';
import type { RunHandle } from '../runtime/run-handle';
import { keyOf, type RunInput, type RunRequest } from '../runtime/run-input';
import type { Session } from '../runtime/session';
import { newRunId } from '../runtime/start-run';
import type { RunSummary } from '../steps/summary';
import { conclude, noteIfContinued, type OutputOptions } from './conclude';
import { concludeVariants } from './conclude-variants';
import { adviseDotenv } from './dotenv';
import { EXIT, exitCode, raiseExitCode } from './exit-codes';
import { followOwnRun } from './follow-run';
import { commandPid, lastingName, recall, remember } from './supervisor/child';
import { temporalForCommand } from './supervisor/temporal';
import { reserveStdout } from './terminal';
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
    const [input, key] = [(await round?.pin(given)) ?? given, keyOf(given)];
    const id = lastingName(`id of ${key}`, () => options.id ?? newRunId(key));
    jobs.push({
      key,
      id,
      input,
      variants: matrix && 'evaluation' in input ? variantRequests(id, input, matrix) : undefined,
    });
  }

  const exports = await Exports.prepare(
    session,
    options,
    jobs.flatMap<RunName>((job) => job.variants ?? job),
  );
  const definitions = loaded.map((definition) => exports.baselines.guard(definition));
  const runner = round?.readyRunner(definitions) ?? (await LocalRunner.open(session, { ...worker, definitions }));
  const command = { session, exports, runner, round, options };
  try {
    for (const job of jobs) {
      const earlier = recall(`concluded ${job.id}`) as Concluded | undefined;
      if (earlier !== undefined) {
        raiseExitCode(earlier.exitCode);
        for (const name of job.variants ?? [job])
          await (earlier.ids.includes(name.id) ? exports.addConcluded(name) : exports.addMissing(name));
        if (job.variants !== undefined) await exports.rankVariants(job.key);
        continue;
      }
      const runs = await (job.variants === undefined ? runOne(command, job) : runVariants(command, job, job.variants));
      if (runs === undefined) {
        raiseExitCode(EXIT.failed);
        return;
      }
      adviseDotenv((await Promise.all(runs.map(errorTextOf))).join('\n'));
      remember(`concluded ${job.id}`, { exitCode: exitCode(), ids: runs.map(({ summary }) => summary.runId) });
      if (runs.some(isCancelled)) break;
    }
  } finally {
    await exports.finish();
  }
}

/** An evaluation's or a monitor's one run, or the runs of its variants. */
interface Job extends RunRequest {
  key: string;
  variants?: VariantRequest[];
}

/** What a process leaves its successor of a job that it has printed and exported. */
interface Concluded extends JsonObject {
  exitCode: number;
  /** Of its runs, but for variants that were refused. */
  ids: string[];
}

interface Command {
  session: Session;
  exports: Exports;
  runner: LocalRunner;
  round?: Round;
  options: LocalOptions;
}

const isCancelled = ({ summary }: { summary: RunSummary }): boolean => summary.status === 'cancelled';

/** Gives nothing if a change of the files has overtaken the run. */
async function runOne(command: Command, job: Job): Promise<RunReader[] | undefined> {
  const { session, exports, runner, round, options } = command;
  const handle = await begin(command, job);
  const ending = runner.ending(handle, job);
  const summary = await followOwnRun(handle, job.key, round?.follow(handle, ending) ?? ending);
  if (isCancelled({ summary }) && round?.isOvertaken()) return undefined;
  const { run } = await conclude(session, exports, summary, options);
  if (summary.status === 'completed') await round?.printFlips(job, options);
  return [run];
}

/** Like {@link runOne}. */
async function runVariants(command: Command, job: Job, variants: VariantRequest[]): Promise<RunReader[] | undefined> {
  const { session, exports, runner, round, options } = command;
  const group = new RunGroup(
    variants,
    (request) => begin(command, request),
    (handle, request) => runner.ending(handle, request),
  );
  const endings = await followOwnRun(group, job.key, round?.follow(group, group.ending) ?? group.ending);
  if (endings.some(isCancelled) && round?.isOvertaken()) return undefined;
  return concludeVariants(session, exports, job, endings, options);
}

async function begin({ session, runner }: Command, request: RunRequest): Promise<RunHandle> {
  if (recall(`under way ${request.id}`) === true) return runner.rejoin(request);
  await noteIfContinued(await session.store(), request.id);
  remember(`under way ${request.id}`, true);
  return runner.start(request);
}

/** The run's own failure, and one message for each cause of its errors. */
async function errorTextOf(run: RunReader): Promise<string> {
  const { failure, errors } = run.summary;
  const texts = [failure?.message];
  for await (const row of run.rowsAt(errors.map(({ firstIndex }) => firstIndex)))
    texts.push(row.error, ...row.scores.map(({ error }) => error));
  return texts.join('\n');
}
