import type { RunSummary } from '../steps/summary';

type Gated = Pick<RunSummary, 'rows' | 'scorers' | 'window' | 'remote'>;

/** A sentence for each gate that the run misses, with its value and its bound. None means that it has passed. */
export function missedGates({ rows, scorers, window, remote }: Gated): string[] {
  const missed: string[] = [];
  if (rows.pending > 0) missed.push(`${rows.pending} of ${rows.total} rows are pending`);
  if (rows.error > 0 && scorers.every(({ kind }) => kind === 'metric'))
    missed.push(`${rows.error} of ${rows.total} rows are errors`);

  for (const { name, passRate, minPassRate } of scorers) {
    if (minPassRate === null) continue;
    if (passRate === null) {
      // A window may well hold nothing for a scorer, but a dataset that does is a mistake.
      if (window === undefined) missed.push(`${name} skipped every row`);
    } else if (passRate < minPassRate) {
      missed.push(
        `${name}: pass rate ${Number((Math.floor(passRate * 1e6 + 1e-6) / 1e6).toFixed(6))} is under minPassRate ${minPassRate}`,
      );
    }
  }
  if (remote?.passed === false) missed.push(remote.reason ?? 'the remote run has not passed');
  return missed;
}
