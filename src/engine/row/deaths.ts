import { failedResult, plainResult } from '../../runs/result';
import type { RowState } from './row-state';
import { SoloGate } from './solo-gate';

/** Only a watched row has this slot. It is always `retrying`, so that it can be rewritten, and `faults` is the count. */
const DEATHS_SLOT = 'deaths';
const MAX_DEATHS = 3;
const CAUSE = 'process died';
const MESSAGE =
  `The process died ${MAX_DEATHS} times while it may have been running this row, the last time with no other row ` +
  'in progress. Its task or a scorer may run out of memory, call process.exit or block for good. ' +
  'Fix that, and a retry tries the row again.';

/** One for the whole process, since a death takes the rows of all its runs and workers. */
const gate = new SoloGate();

/**
 * Runs a row's work, unless the row is known to end its process. A process cannot record its own death, so a watched
 * row counts one before it starts and takes it back afterwards. The attempt that could be its last runs alone, which
 * clears the rows that only died beside it.
 *
 * @param suspectedDeaths Starts the count of a row that has none. Without either, the row is not watched.
 */
export async function watchForDeath(
  state: RowState,
  suspectedDeaths: number | undefined,
  work: () => Promise<void>,
): Promise<void> {
  const { run, signal } = state.scope;
  const deaths = state.slots.get(DEATHS_SLOT)?.faults ?? suspectedDeaths;
  if (isGuilty(state)) {
    for (const slot of state.dueSlots()) await state.commit(failedResult(slot, run.pass, CAUSE, MESSAGE));
    // One short of the limit, so that a later pass tries it once more, alone.
    return setDeaths(state, MAX_DEATHS - 1, CAUSE);
  }

  try {
    await gate.run(deaths === MAX_DEATHS - 1, signal, async () => {
      if (deaths === undefined) return work();
      await setDeaths(state, deaths + 1);
      try {
        await work();
      } finally {
        await setDeaths(state, state.dueSlots().length > 0 ? deaths : 0);
      }
    });
  } catch (error) {
    // The next attempt cannot tell a graceful stop from a death, unless the store says so.
    if (deaths === undefined && signal.aborted) await setDeaths(state, 0);
    throw error;
  }
}

function isGuilty({ slots, scope }: RowState): boolean {
  const count = slots.get(DEATHS_SLOT);
  if (count === undefined) return false;
  // While passes keep dying, a verdict stands. Two such rows would otherwise take turns to end every retry.
  const verdictStands = count.cause === CAUSE && count.pass >= (scope.run.spec.dyingSincePass ?? scope.run.pass);
  return count.faults >= MAX_DEATHS || verdictStands;
}

async function setDeaths(state: RowState, faults: number, cause: string | null = null): Promise<void> {
  const count = plainResult(DEATHS_SLOT, 'retrying', state.scope.run.pass, { startedAt: Date.now(), latencyMs: 0 });
  await state.commit({ ...count, faults, cause });
}
