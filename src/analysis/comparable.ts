import { type EvalsError, evalsError } from '../common/errors';
import type { ScorerConfig } from '../runs/config';
import type { ComparableRun } from './score-sheet';
import { formatShare } from '../report/wording';

const notComparable = (message: string): EvalsError => evalsError('NotComparable', message);

export const isSameScorer = (one: ScorerConfig, other: ScorerConfig): boolean =>
  one.name === other.name && one.version === other.version && (one.kind === 'metric') === (other.kind === 'metric');

/** Refuses a candidate that lacks one of the baseline's scorers, since dropping a scorer would hide its regression. */
export function checkScorers(
  { config, summary }: ComparableRun,
  scorers: readonly ScorerConfig[],
  name?: string,
): void {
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
      `temporal-evals rescore ${name ?? summary.runId}`,
  );
}

/** A scorer with no pairs cannot regress, so one that has lost its evidence would hide a regression too. */
export function checkStillScoring(base: ComparableRun, candidate: ComparableRun): void {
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
export function checkFinished({ summary: { runId, rows } }: ComparableRun, minPaired: number): void {
  if (rows.pending === 0 || (rows.total - rows.pending) / rows.total >= minPaired) return;
  throw notComparable(
    `${rows.pending} of the baseline's ${rows.total} rows are pending. Finish it first: temporal-evals retry ${runId}`,
  );
}

export interface Pairing {
  paired: string[];
  baseIds: string[];
  candidateIds: string[];
}

type Ids = ReadonlySet<string> | ReadonlyMap<string, unknown>;

/** Pairs rows by id, and refuses runs that have too few in common. */
export function pairRows(base: Ids, candidate: Ids, minPaired: number): Pairing {
  const paired = [...candidate.keys()].filter((id) => base.has(id));
  const baseIds = [...base.keys()].filter((id) => !candidate.has(id));
  const candidateIds = [...candidate.keys()].filter((id) => !base.has(id));
  const larger = Math.max(base.size, candidate.size);
  if (paired.length > 0 && paired.length / larger >= minPaired) return { paired, baseIds, candidateIds };

  const only = (side: string, ids: string[]): string => {
    const some = ids.slice(0, 5).map((id) => JSON.stringify(id.slice(0, 60)));
    return ids.length === 0
      ? ''
      : ` Only the ${side} has ${ids.length}: ${some.join(', ')}${ids.length > 5 ? ', …' : '.'}`;
  };
  throw notComparable(
    (paired.length === 0
      ? 'No rows pair by id.'
      : `Only ${paired.length} of ${larger} rows (${formatShare(paired.length / larger)}) pair by id, ` +
        `and ${formatShare(minPaired)} must (--min-paired).`) +
      only('baseline', baseIds) +
      only('candidate', candidateIds),
  );
}
