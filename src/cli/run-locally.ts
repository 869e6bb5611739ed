import { Catalog } from '../definitions/definition';
import { loadDefinitions } from '../definitions/load-files';
import type { RunReader } from '../runs/reader';
import { Exports } from '../runtime/exports';
import { LocalRunner, newCommandQueue } from '../runtime/local-runner';
import { keyOf, type RunInput, type RunRequest } from '../runtime/run-input';
import type { Session } from '../runtime/session';
import { newRunId } from '../runtime/start-run';
import type { RunSummary } from '../steps/summary';
import { conclude, noteIfContinued, type OutputOptions } from './conclude';
import { adviseDotenv } from './dotenv';
import { EXIT, exitCode, raiseExitCode } from './exit-codes';
import { followOwnRun } from './follow-run';
import { commandPid, lastingName, recall, remember } from './supervisor/child';
import { temporalForCommand } from './supervisor/temporal';
import { reserveStdout } from './terminal';
import type { Round } from './watch/round';

export interface LocalOptions extends OutputOptions {
  /** Of the only run. Default: a new one for each. */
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
  plan: (catalog: Catalog) => RunInput[],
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
  const inputs = await Promise.all(plan(catalog).map(async (input) => round?.pin(input) ?? input));
  const requests = inputs.map((input) => {
    const key = keyOf(input);
    return { key, input, id: lastingName(`id of ${key}`, () => options.id ?? newRunId(key)) };
  });

  const exports = await Exports.prepare(session, options, requests);
  const definitions = loaded.map((definition) => exports.baselines.guard(definition));
  const runner = round?.readyRunner(definitions) ?? (await LocalRunner.open(session, { ...worker, definitions }));
  try {
    for (const request of requests) {
      const earlierCode = recall(`exit code after ${request.id}`);
      if (earlierCode !== undefined) {
        raiseExitCode(Number(earlierCode));
        await exports.addConcluded(request.id);
        continue;
      }
      const summary = await runToEnd(session, runner, request, round);
      if (summary.status === 'cancelled' && round?.isOvertaken()) return raiseExitCode(EXIT.failed);
      const { run } = await conclude(session, exports, summary, options);
      adviseDotenv(await errorTextOf(run));
      if (summary.status === 'completed') await round?.printFlips(request, options);
      remember(`exit code after ${request.id}`, exitCode());
      if (summary.status === 'cancelled') break;
    }
  } finally {
    await exports.finish();
  }
}

async function runToEnd(
  session: Session,
  runner: LocalRunner,
  request: RunRequest,
  round?: Round,
): Promise<RunSummary> {
  const isUnderWay = recall('under way') === request.id;
  if (!isUnderWay) {
    await noteIfContinued(await session.store(), request.id);
    remember('under way', request.id);
  }
  const handle = await (isUnderWay ? runner.rejoin(request) : runner.start(request));
  const ending = runner.ending(handle, request);
  return followOwnRun(handle, keyOf(request.input), round?.follow(handle, ending) ?? ending);
}

/** The run's own failure, and one message for each cause of its errors. */
async function errorTextOf(run: RunReader): Promise<string> {
  const { failure, errors } = run.summary;
  const texts = [failure?.message];
  for await (const row of run.rowsAt(errors.map(({ firstIndex }) => firstIndex)))
    texts.push(row.error, ...row.scores.map(({ error }) => error));
  return texts.join('\n');
}
