import { evalsError } from '../errors/errors';
import { formatGate, formatShare } from '../text/figures';
import { formatCount, listIds, plural } from '../text/text';

export interface Pairing<Base, Candidate> {
  paired: number;
  onlyBase: Base[];
  onlyCandidate: Candidate[];
}

/**
 * Pairs rows by id. It reads both runs in step and holds only the rows that still wait for a partner, so runs of the
 * same dataset take no memory.
 *
 * @throws EvalsError `NotComparable` when under `minPaired` of the baseline's rows pair.
 */
export async function pairRows<Base extends { id: string }, Candidate extends { id: string }>(
  base: AsyncIterable<Base>,
  candidate: AsyncIterable<Candidate>,
  minPaired: number,
  onPair?: (base: Base, candidate: Candidate) => void,
): Promise<Pairing<Base, Candidate>> {
  const waitingBase = new Map<string, Base>();
  const waitingCandidate = new Map<string, Candidate>();
  let paired = 0;
  function pairUp(id: string): void {
    const [was, is] = [waitingBase.get(id), waitingCandidate.get(id)];
    if (was === undefined || is === undefined) return;
    waitingBase.delete(id);
    waitingCandidate.delete(id);
    paired++;
    onPair?.(was, is);
  }

  const baseRows = base[Symbol.asyncIterator]();
  async function takeFromBase(): Promise<boolean> {
    const next = await baseRows.next();
    if (next.done === true) return false;
    waitingBase.set(next.value.id, next.value);
    pairUp(next.value.id);
    return true;
  }
  try {
    for await (const row of candidate) {
      waitingCandidate.set(row.id, row);
      pairUp(row.id);
      await takeFromBase();
    }
    while (await takeFromBase());
  } finally {
    await baseRows.return?.();
  }

  const pairing = { paired, onlyBase: [...waitingBase.values()], onlyCandidate: [...waitingCandidate.values()] };
  checkPairing(pairing, minPaired);
  return pairing;
}

function checkPairing(
  { paired, onlyBase, onlyCandidate }: Pairing<{ id: string }, { id: string }>,
  minPaired: number,
): void {
  const baseRows = paired + onlyBase.length;
  if (paired > 0 && paired / baseRows >= minPaired) return;

  const only = (side: string, rows: { id: string }[]): string => {
    const ids = rows.slice(0, 5).map(({ id }) => id.slice(0, 60));
    const some = listIds(ids, ids.length, JSON.stringify, rows.length);
    return rows.length === 0 ? '' : ` Only the ${side} has ${formatCount(rows.length)}: ${some}.`;
  };
  const problem =
    paired === 0
      ? 'No rows pair by id.'
      : `Only ${formatCount(paired)} of ${plural(baseRows, 'row')} (${formatShare(paired / baseRows, minPaired)}) of the baseline ` +
        `pair by id, and ${formatGate(minPaired)} must (--min-paired).`;
  throw evalsError('NotComparable', problem + only('baseline', onlyBase) + only('candidate', onlyCandidate));
}
