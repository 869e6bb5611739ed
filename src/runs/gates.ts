import { formatFigure } from '../common/figures';
import { formatCount } from '../common/text';
import type { RowCounts, RunSummary, ScorerSummary } from '../steps/summary';

interface Gated extends Pick<RunSummary, 'scorers' | 'window' | 'remote'> {
  rows: RowCounts;
}

/** A sentence for each of the run's own gates that it misses, with its value and its bound. */
export function missedGates({ rows, scorers, window, remote }: Gated): string[] {
  const missed: string[] = [];
  const ofAll = (count: number): string =>
    `${formatCount(count)} of ${formatCount(rows.total)} rows ${count === 1 ? 'is' : 'are'}`;
  if (rows.pending > 0) missed.push(`${ofAll(rows.pending)} pending`);
  if (rows.error > 0 && scorers.every(({ kind }) => kind === 'metric'))
    missed.push(`${ofAll(rows.error)} ${rows.error === 1 ? 'an error' : 'errors'}`);

  for (const scorer of scorers) {
    // A window may well hold nothing for a scorer, but a dataset that does is a mistake.
    if (scorer.minPassRate !== null && scorer.passRate === null && window === undefined)
      missed.push(`${scorer.name} skipped every row`);
    missed.push(...missedPassRate(scorer));
  }
  if (remote?.passed === false) missed.push(remote.reason ?? 'the remote run has not passed');
  return missed;
}

export function missedPassRate({ name, passRate, minPassRate }: ScorerSummary): string[] {
  if (passRate === null || minPassRate === null || passRate >= minPassRate) return [];
  const shown = formatFigure(passRate, { threshold: minPassRate });
  return [`${name}: pass rate ${shown} is under minPassRate ${minPassRate}`];
}
