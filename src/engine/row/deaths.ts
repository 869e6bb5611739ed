import { hostname } from 'node:os';
import { failedResult, plainResult } from '../../runs/result';
import { knownDeaths } from './known-deaths';
import type { RowState } from './row-state';
import { SoloGate } from './solo-gate';

/**
 * Only a watched row has this slot. It is always `retrying`, so that it can be rewritten. Its `faults` is the count,
 * and its value names the process that last had the row.
 */
const DEATHS_SLOT = 'deaths';
const MAX_DEATHS = 3;
const CAUSE = 'process died';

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
    const message = explainDeath(state);
    for (const slot of state.dueSlots()) await state.commit(failedResult(slot, run.pass, CAUSE, message));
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

function explainDeath({ slots }: RowState): string {
  const lastProcess = slots.get(DEATHS_SLOT)?.payload.value;
  const { how = 'died. A task or a scorer may run out of memory, call process.exit or block for good' } =
    knownDeaths().find(({ pid }) => processName(pid) === lastProcess) ?? {};
  return (
    `With only this row in progress, the process ${how}. ` +
    `That makes ${MAX_DEATHS} deaths with this row. Fix the cause, and a retry tries it again.`
  );
}

const processName = (pid: number): string => `${pid} on ${hostname()}`;

async function setDeaths(state: RowState, faults: number, cause: string | null = null): Promise<void> {
  const payload = { value: processName(process.pid), startedAt: Date.now(), latencyMs: 0 };
  const count = plainResult(DEATHS_SLOT, 'retrying', state.scope.run.pass, payload);
  await state.commit({ ...count, faults, cause });
}
