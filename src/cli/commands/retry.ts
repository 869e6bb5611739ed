import { existsSync, realpathSync } from 'node:fs';
import { sep } from 'node:path';
import { type Bundle, loadBundle } from '../../bundle/load-bundle';
import { namesFolder } from '../../client/open-run';
import { retryInput, type RunRequest } from '../../client/run-input';
import { Session } from '../../client/session';
import { newRunId } from '../../client/start-run';
import { invalidInput } from '../../errors/errors';
import type { RunRecord } from '../../runs/run';
import { isCommandQueue } from '../../steps/inputs';
import { findRun } from '../../store/find-run';
import { findTemporal } from '../../temporal-server/temporal-target';
import type { OutputOptions } from '../conclude';
import { runDeployed } from '../run-deployed';
import { runLocally } from '../run-locally';

interface AgainOptions extends OutputOptions {
  file?: string;
  cache?: boolean;
  batchApi?: boolean;
  waitForSummary?: number;
}

const inputFromFlags = ({ cache, batchApi, waitForSummary }: AgainOptions) => ({
  cache,
  batchApi,
  waitForSummaryMs: waitForSummary,
});

export function retry(reference: string, options: AgainOptions & { allowChanged?: boolean }): Promise<void> {
  return Session.use(async (session) => {
    if (await namesFolder(session, reference))
      throw invalidInput(
        `${reference} is a folder, and only a run in the store can be retried. A bundle can be rescored.`,
      );
    const run = await findRun(await session.store(), reference);
    const input = retryInput(run, { allowChanged: options.allowChanged, ...inputFromFlags(options) });
    await runWhereItRan(session, run, { id: run.id, input }, options);
  });
}

interface RescoreOptions extends AgainOptions {
  id?: string;
  label?: Record<string, string>;
}

export function rescore(reference: string, options: RescoreOptions): Promise<void> {
  return Session.use(async (session) => {
    if (await namesFolder(session, reference)) return rescoreBundle(session, await loadBundle(reference), options);
    const run = await findRun(await session.store(), reference);
    if (run.spec.kind === 'monitor') throw isMonitor(run.key);
    const labels = { ...run.spec.labels, ...options.label };
    const input = { evaluation: run.key, rescore: { runId: run.id }, labels, ...inputFromFlags(options) };
    await runWhereItRan(session, run, { id: options.id ?? newRunId(run.key), input }, options);
  });
}

const isMonitor = (key: string): Error =>
  invalidInput(`"${key}" is a monitor. Raise a scorer's version, then retry the run or backfill its time.`);

/** It runs here, since deployed workers do not have the folder. */
function rescoreBundle(
  session: Session,
  { outputDir, config: { key }, summary, file }: Bundle,
  options: RescoreOptions,
): Promise<void> {
  if (summary.window !== undefined) throw isMonitor(key);
  // A bundle is data from elsewhere, so no code that came with it is run unasked.
  const isInside = (path: string) => existsSync(path) && realpathSync(path).startsWith(realpathSync(outputDir) + sep);
  if (options.file === undefined && file !== undefined && isInside(file))
    throw invalidInput(`The definition ${file} came with the bundle. If you trust it, name it with --file.`);
  const labels = { ...summary.labels, ...options.label };
  const input = { evaluation: key, rescore: { bundle: outputDir }, labels, ...inputFromFlags(options) };
  return runLocally(session, [fileToRun(`the bundle ${outputDir}`, file, options)], options, (catalog) => {
    catalog.get('evaluation', key);
    return [input];
  });
}

export function fileToRun(owner: string, recorded: string | undefined, { file }: AgainOptions): string {
  if (file !== undefined) return file;
  if (recorded !== undefined && existsSync(recorded)) return recorded;
  throw invalidInput(
    `The file of ${owner}${recorded === undefined ? '' : `, ${recorded},`} is not here. Name it with --file.`,
  );
}

async function runWhereItRan(
  session: Session,
  run: RunRecord,
  request: RunRequest,
  options: AgainOptions,
): Promise<void> {
  const { taskQueue, kind } = run.spec;
  if (options.file === undefined && !isCommandQueue(taskQueue)) {
    if ((await findTemporal()) === undefined) {
      throw invalidInput(
        `Run "${run.id}" ran on the task queue "${taskQueue}". Set TEMPORAL_ADDRESS or start "temporal-evals dev", or pass --file to run it here.`,
      );
    }
    return runDeployed(session, request, { ...options, taskQueue, ifOpen: 'refuse', wait: true });
  }
  return runLocally(
    session,
    [fileToRun(`run "${run.id}"`, run.spec.file, options)],
    { ...options, id: request.id },
    (catalog) => {
      catalog.get(kind, run.key);
      return [request.input];
    },
  );
}
