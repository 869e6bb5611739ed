import { type EvalsError, evalsError } from '../common/errors';
import type { ScorerConfig } from '../runs/config';
import type { RunReader } from '../runs/reader';

const notComparable = (message: string): EvalsError => evalsError('NotComparable', message);

export const isSameScorer = (one: ScorerConfig, other: ScorerConfig): boolean =>
  one.name === other.name && one.version === other.version && (one.kind === 'metric') === (other.kind === 'metric');

/** Refuses a baseline for a candidate with these scorers. It needs none of the candidate's results. */
export function checkBaseline(base: RunReader, scorers: readonly ScorerConfig[] | undefined, minPaired: number): void {
  if (scorers !== undefined) checkScorers(base, scorers);
  checkFinished(base, minPaired);
}

/** Refuses a candidate that lacks one of the baseline's scorers, since dropping a scorer would hide its regression. */
function checkScorers({ config, name }: RunReader, scorers: readonly ScorerConfig[]): void {
  const problems = config.scorers
    .filter((scorer) => scorer.kind !== 'metric' && !scorers.some((other) => isSameScorer(scorer, other)))
    .map(({ name, version }) => {
      const other = scorers.find((scorer) => scorer.name === name && scorer.kind !== 'metric');
      return other === undefined
        ? `The baseline's scorer "${name}" is missing from the candidate.`
        : `The scorer "${name}" has version ${version} in the baseline and ${other.version} in the candidate.`;
    });
  if (problems.length === 0) return;
  throw notComparable(
    `${problems.join(' ')} Score the baseline's outputs with today's scorers, and compare with the new run: ` +
      `temporal-evals rescore ${name}`,
  );
}

/** A scorer with no pairs cannot regress, so one that has lost its evidence would hide a regression too. */
export function checkStillScoring(base: RunReader, candidate: RunReader): void {
  const blind = candidate.summary.scorers.find(
    ({ name, kind, passRate }) =>
      kind !== 'metric' &&
      passRate === null &&
      base.summary.scorers.some((other) => other.name === name && other.scored > 0),
  );
  if (blind === undefined) return;
  throw notComparable(`The scorer "${blind.name}" has scores in the baseline, and skipped every row of the candidate.`);
}

/** Pending rows count as 0, so almost any candidate would beat a baseline that stopped early. */
function checkFinished({ summary: { runId, rows } }: RunReader, minPaired: number): void {
  if (rows.pending === 0 || (rows.total - rows.pending) / rows.total >= minPaired) return;
  throw notComparable(
    `${rows.pending} of the baseline's ${rows.total} rows are pending. Finish it first: temporal-evals retry ${runId}`,
  );
}
