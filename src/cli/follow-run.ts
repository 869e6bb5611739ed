import type { RunHandle } from '../runtime/run-handle';
import type { RunSummary } from '../steps/summary';
import { endCommand } from './ending';
import { EXIT } from './exit-codes';
import { withProgress } from './progress';
import { onStopSignal } from './signals';
import { note, oneLine } from './terminal';

/** Waits for a run that this command owns. Ctrl-C cancels it. */
export async function followOwnRun(handle: RunHandle, key: string, ending: Promise<RunSummary>): Promise<RunSummary> {
  const stopListening = onStopSignal(() => {
    note('\nCancelling. Finished rows are kept. Press Ctrl-C again to quit at once.');
    handle.cancel().catch(() => undefined);
  });
  return withProgress(handle, key, ending).finally(stopListening);
}

/** Waits for a run on deployed workers. Ctrl-C only stops the waiting. */
export async function followDeployedRun(
  handle: RunHandle,
  key: string,
  ending: Promise<RunSummary>,
): Promise<RunSummary> {
  const stopListening = onStopSignal(() => {
    note(`\nThe run goes on. To stop it: temporal-evals cancel ${oneLine(handle.runId, 200)}`);
    endCommand(EXIT.failed);
  });
  return withProgress(handle, key, ending).finally(stopListening);
}
