import type { RunHandle } from '../runtime/run-handle';
import { endCommand } from './ending';
import { EXIT } from './exit-codes';
import { withProgress } from './progress';
import { onStopSignal } from './signals';
import { note, oneLine } from './terminal';

/** Waits for a run that this command owns. Ctrl-C cancels it. */
export async function followOwnRun<Ending>(
  handle: Pick<RunHandle, 'progress' | 'cancel'>,
  key: string,
  ending: Promise<Ending>,
): Promise<Ending> {
  const stopListening = onStopSignal(() => {
    note('\nCancelling. Finished rows are kept. Press Ctrl-C again to quit at once.');
    handle.cancel().catch(() => undefined);
  });
  return withProgress(handle, key, ending).finally(stopListening);
}

/** Waits for a run on deployed workers. Ctrl-C only stops the waiting. */
export async function followDeployedRun<Ending>(
  handle: Pick<RunHandle, 'progress'>,
  key: string,
  ending: Promise<Ending>,
  runIds: string[],
): Promise<Ending> {
  const stopListening = onStopSignal(() => {
    const commands = runIds.map((id) => `temporal-evals cancel ${oneLine(id, 200)}`).join('\n');
    note(
      runIds.length === 1
        ? `\nThe run goes on. To stop it: ${commands}`
        : `\nThe runs go on. To stop them:\n${commands}`,
    );
    endCommand(EXIT.failed);
  });
  return withProgress(handle, key, ending).finally(stopListening);
}
