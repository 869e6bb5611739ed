import { messageOf } from '../common/errors';
import { redact } from '../common/secrets';
import { warn } from '../common/warn';
import type { Definition } from '../definitions/definition';
import type { RunRecord } from '../runs/run';
import { eraseLateCopies } from '../store/deleting/copies';
import { eraseAgedTraces } from '../store/deleting/retention';
import type { Store } from '../store/store';

/** A backlog, as when `retention` is first set, is spread over windows so that it holds up no alert for long. */
const MAX_SWEEP_MS = 30_000;

/** As a window ends, erases what was forgotten while it ran, and what has passed its monitor's `retention`. */
export async function eraseDueText(
  store: Store,
  run: RunRecord,
  definition: Definition | undefined,
  signal: AbortSignal,
): Promise<void> {
  await eraseLateCopies(store, run);
  if (definition?.kind !== 'monitor' || definition.retention === undefined) return;
  try {
    await eraseAgedTraces(
      store,
      run.key,
      Date.now() - definition.retention,
      AbortSignal.any([signal, AbortSignal.timeout(MAX_SWEEP_MS)]),
    );
  } catch (error) {
    // It is about other windows, so this one keeps its result.
    warn(`"${run.key}" could not erase its aged traces, and its next window tries again: ${redact(messageOf(error))}`);
  }
}
