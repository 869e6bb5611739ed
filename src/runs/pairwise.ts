import { TIE } from '../scorers/types';
import { mcnemar } from '../stats/mcnemar';
import type { ScorerSummary } from '../steps/summary';
import { formatCount, pEquals, plural } from '../text/text';
import type { ScoreHead } from './row-head';

/**
 * 1 for a row that won, −1 for one that lost and 0 for a tie. A row's trials are not independent, so they vote together.
 * An error is a vote against it, or a judge that is down would pass any run.
 */
export function outcomeOf(trials: readonly (ScoreHead | undefined)[]): number | undefined {
  const scores = trials.flatMap((head) => (head?.status === 'error' ? 0 : (head?.score ?? [])));
  return scores.length === 0 ? undefined : Math.sign(scores.reduce((sum, score) => sum + score - TIE, 0));
}

export class PairwiseTally {
  private readonly counts = { wins: 0, losses: 0, ties: 0, inconsistent: 0, longerWon: 0 };

  addRow(trials: readonly (ScoreHead | undefined)[]): void {
    const outcome = outcomeOf(trials);
    if (outcome === undefined) return;
    const { counts } = this;
    counts[outcome > 0 ? 'wins' : outcome < 0 ? 'losses' : 'ties']++;
    const judged = trials.flatMap((head) => head?.pairwise ?? []);
    if (judged.some(({ inconsistent }) => inconsistent)) counts.inconsistent++;
    if (outcome * judged.reduce((sum, { longer }) => sum + longer, 0) > 0) counts.longerWon++;
  }

  summary(): NonNullable<ScorerSummary['pairwise']> {
    return { ...this.counts, p: mcnemar(this.counts.wins, this.counts.losses) };
  }
}

/** Says how a pairwise judge misses its own gate, if it has that gate and does. */
export function missedPairwise({ name, pairwise, alpha, errors }: ScorerSummary): string[] {
  if (pairwise === undefined || alpha === undefined || pairwise.losses <= pairwise.wins) return [];
  const { wins, losses, ties, p } = pairwise;
  const counted = errors > 0 ? `, counting ${plural(errors, 'error')} against it` : '';
  const result = `${name} lost ${plural(losses, 'row')} and won ${formatCount(wins)}${counted}`;
  if (p <= alpha) return [`${result}, ${pEquals(p)}`];
  // Otherwise a small run would pass however bad it were.
  const isUntestable = mcnemar(0, wins + losses + ties) > alpha;
  return isUntestable && wins === 0 ? [`${result}, and has too few rows for any result to be significant`] : [];
}

export const hasWon = ({ pairwise }: ScorerSummary, alpha: number): boolean =>
  pairwise !== undefined && pairwise.wins > pairwise.losses && pairwise.p <= alpha;

/** As if its errors had been no losses. With trials that may forgive too many. */
export function withoutLostErrors({ pairwise, errors }: ScorerSummary): ScorerSummary['pairwise'] {
  if (pairwise === undefined) return undefined;
  const losses = Math.max(0, pairwise.losses - errors);
  return { ...pairwise, losses, ties: pairwise.ties + pairwise.losses - losses, p: mcnemar(pairwise.wins, losses) };
}
