import type { StartedRun } from '../runtime/local-runner';
import type { RunSummary } from '../steps/summary';
import type { Store } from '../store/store';
import { EXIT, exitCodeOf, raiseExitCode } from './exit-codes';
import { withProgress } from './progress';
import { onStopSignal } from './signals';
import { summaryText } from './summary-text';
import { note, oneLine, plain, print, printJson } from './terminal';

export interface OutputOptions {
  json?: boolean;
}

/** Waits for a run that this command owns. Ctrl-C cancels it. */
export async function followOwnRun({ handle, key, ending }: StartedRun): Promise<RunSummary> {
  const stopListening = onStopSignal(() => {
    note('\nCancelling. Finished rows are kept. Press Ctrl-C again to quit at once.');
    handle.cancel().catch(() => undefined);
  });
  return withProgress(handle, key, ending).finally(stopListening);
}

/** Waits for a run on deployed workers. Ctrl-C only stops the waiting. */
export async function followDeployedRun({ handle, key, ending }: StartedRun): Promise<RunSummary> {
  const stopListening = onStopSignal(() => {
    note(`\nThe run goes on. To stop it: temporal-evals cancel ${oneLine(handle.runId, 200)}`);
    process.exit(EXIT.failed);
  });
  return withProgress(handle, key, ending).finally(stopListening);
}

/** Prints how a run ended, and sets the exit code by it. */
export async function concludeRun(summary: RunSummary, store: Store, { json }: OutputOptions): Promise<void> {
  if (json && summary.failure !== undefined) note(`${summary.failure.type}: ${plain(summary.failure.message)}`);
  await (json ? printJson(summary) : print(`\n${await summaryText(summary, store)}`));
  raiseExitCode(exitCodeOf(summary));
}

export async function noteIfContinued(store: Store, id: string | undefined): Promise<void> {
  const run = id === undefined ? undefined : await store.runs.find(id);
  if (run !== undefined) note(`Continuing run ${oneLine(run.id, 200)}: only its errors and pending rows are redone.`);
}
