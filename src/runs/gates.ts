import type { RowCounts, RunSummary, ScorerSummary } from '../steps/summary';
import { figuresOf, formatFigure } from '../text/figures';
import { formatCount } from '../text/text';
import { missedPairwise } from './pairwise';

interface Gated extends Pick<RunSummary, 'scorers' | 'errors' | 'window' | 'remote' | 'stoppedEarly'> {
  rows: RowCounts;
}

/** A sentence for each of the run's own gates that it misses, with its value and its bound. */
export function missedGates({ rows, scorers, errors, window, remote, stoppedEarly }: Gated): string[] {
  if (stoppedEarly !== undefined) return stoppedEarly.outcome === 'passed' ? [] : [stoppedEarly.reason];
  const missed: string[] = [];
  const ofAll = (count: number): string =>
    `${formatCount(count)} of ${formatCount(rows.total)} rows ${count === 1 ? 'is' : 'are'}`;
  if (rows.pending > 0) missed.push(`${ofAll(rows.pending)} pending`);
  if (rows.error > 0 && scorers.every(({ kind }) => kind === 'metric'))
    missed.push(`${ofAll(rows.error)} ${rows.error === 1 ? 'an error' : 'errors'}`);

  const taskErrors = errors.reduce((sum, { scorer, count }) => sum + (scorer === undefined ? count : 0), 0);
  const outputs = rows.total - rows.pending - taskErrors;
  for (const scorer of scorers) {
    // A window may well hold nothing for a scorer, but a dataset that does is a mistake.
    if ((scorer.minPassRate !== null || scorer.alpha !== undefined) && scorer.passRate === null && window === undefined)
      missed.push(`${scorer.name} skipped every row`);
    missed.push(...missedPassRate(scorer), ...missedPairwise(scorer));
    if (!hasLimits(scorer) || rows.total === 0) continue;
    missed.push(...missedLimits(scorer));
    // A metric has no say in a row's status, so a row can be finished without it.
    if (scorer.scored + scorer.skipped < outputs)
      missed.push(`${scorer.name} could not measure every output, so its gate is not checked in full`);
  }
  if (remote?.passed === false) missed.push(remote.reason ?? 'the remote run has not passed');
  return missed;
}

export function missedPassRate({ name, passRate, minPassRate }: ScorerSummary): string[] {
  if (passRate === null || minPassRate === null || passRate >= minPassRate) return [];
  const shown = formatFigure(passRate, { threshold: minPassRate });
  return [`${name}: pass rate ${shown} is under minPassRate ${minPassRate}`];
}

/** Whether it is a metric with a gate. */
export const hasLimits = ({ maxMean, maxP95 }: Pick<ScorerSummary, 'maxMean' | 'maxP95'>): boolean =>
  maxMean !== undefined || maxP95 !== undefined;

export function missedLimits(metric: ScorerSummary): string[] {
  const { name, mean, p95 = null, maxMean, maxP95 } = metric;
  const gates = [
    { figure: 'mean', value: mean, option: 'maxMean', limit: maxMean },
    { figure: 'p95', value: p95, option: 'maxP95', limit: maxP95 },
  ];
  return gates.flatMap(({ figure, value, option, limit }) => {
    if (limit === undefined || (value !== null && value <= limit)) return [];
    if (value === null) return `${name} has no value to hold against ${option}`;
    const [shown, bound] = [value, limit].map((number) =>
      formatFigure(number, { ...figuresOf(metric), threshold: limit }),
    );
    return `${name}: ${figure} ${shown} is over ${option} ${bound}`;
  });
}
