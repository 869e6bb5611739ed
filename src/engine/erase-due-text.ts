import { messageOf } from '../common/errors';
import { redact } from '../common/secrets';
import { warn } from '../common/warn';
import type { Definition } from '../definitions/definition';
import type { RunRecord } from '../runs/run';
import { eraseLateCopies } from '../store/deleting/copies';
import { eraseAgedTraces, eraseExpiredCopies } from '../store/deleting/retention';
import type { Store } from '../store/store';

/** A backlog, as when `retention` is first set, is spread over windows so that it holds up no alert for long. */
const MAX_SWEEP_MS = 30_000;

/** As a window ends, erases what was forgotten while it ran, and what has passed its retention. */
export async function eraseDueText(
  store: Store,
  run: RunRecord,
  definition: Definition | undefined,
  signal: AbortSignal,
): Promise<void> {
  await eraseLateCopies(store, run);
  const retention = definition?.kind === 'monitor' ? definition.retention : undefined;
  const inTime = AbortSignal.any([signal, AbortSignal.timeout(MAX_SWEEP_MS)]);
  try {
    if (typeof retention === 'number') await eraseAgedTraces(store, run.key, Date.now() - retention, inTime);
    await eraseExpiredCopies(store, Date.now(), inTime);
  } catch (error) {
    // It is about other windows, so this one keeps its result.
    warn(`"${run.key}" could not erase its aged traces, and its next window tries again: ${redact(messageOf(error))}`);
  }
}
