import { existsSync } from 'node:fs';
import { invalidInput } from '../../common/errors';
import type { RunRecord } from '../../runs/run';
import { newRunId, retryInput, type RunInput } from '../../runtime/start-run';
import { findTemporal } from '../../runtime/temporal-target';
import { isCommandQueue } from '../../steps/inputs';
import { findRun } from '../../store/find-run';
import type { OutputOptions } from '../follow-run';
import { runDeployed } from '../run-deployed';
import { runLocally } from '../run-locally';
import { Session } from '../session';

interface AgainOptions extends OutputOptions {
  file?: string;
  waitForSummary?: number;
}

export function retry(reference: string, options: AgainOptions & { allowChanged?: boolean }): Promise<void> {
  return Session.use(async (session) => {
    const run = await findRun(await session.store(), reference);
    const input = retryInput(run, { allowChanged: options.allowChanged, waitForSummaryMs: options.waitForSummary });
    await runWhereItRan(session, run, input, run.id, options);
  });
}

export function rescore(
  reference: string,
  options: AgainOptions & { id?: string; label?: Record<string, string> },
): Promise<void> {
  return Session.use(async (session) => {
    const run = await findRun(await session.store(), reference);
    if (run.spec.kind === 'monitor') {
      throw invalidInput(
        `"${run.key}" is a monitor. Raise a scorer's version, then retry the run or backfill its time.`,
      );
    }
    const labels = { ...run.spec.labels, ...options.label };
    const input = { evaluation: run.key, rescore: { runId: run.id }, labels, waitForSummaryMs: options.waitForSummary };
    await runWhereItRan(session, run, input, options.id ?? newRunId(run.key), options);
  });
}

async function runWhereItRan(
  session: Session,
  run: RunRecord,
  input: RunInput,
  id: string,
  options: AgainOptions,
): Promise<void> {
  const { taskQueue, kind } = run.spec;
  if (options.file === undefined && !isCommandQueue(taskQueue)) {
    if ((await findTemporal()) === undefined) {
      throw invalidInput(
        `Run "${run.id}" ran on the task queue "${taskQueue}". Set TEMPORAL_ADDRESS or start "temporal-evals dev", or pass --file to run it here.`,
      );
    }
    return runDeployed(session, input, { ...options, id, taskQueue, ifOpen: 'refuse', wait: true });
  }
  const file = options.file ?? run.spec.file;
  if (file === undefined || (options.file === undefined && !existsSync(file))) {
    throw invalidInput(
      `The file of run "${run.id}"${file === undefined ? '' : `, ${file},`} is not here. Name it with --file.`,
    );
  }
  return runLocally([file], options, (catalog) => {
    catalog.get(kind, run.key);
    return [{ input, id }];
  });
}
