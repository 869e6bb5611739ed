import { normalTails } from './distributions';

/** The exact distribution takes time in proportion to n³, which is a few milliseconds here. */
const MAX_EXACT = 200;

/**
 * Wilcoxon's signed-rank test, for paired values that are not all 0 or 1. Zero differences are dropped, the other
 * n are ranked by size, and sizes within `tolerance` of each other share their mean rank. The statistic is
 * T = Σ sign × rank, which is 0 on average if a difference is as likely to be positive as negative.
 *
 * Up to n = 200, the two-sided p is exact, also with ties: the share of the 2ⁿ choices of signs that give at least
 * |T|. Above that it is from z = T / √(Σ rank²), which allows for ties and has no continuity correction.
 */
export function wilcoxon(differences: readonly number[], tolerance = 0): { statistic: number; p: number } {
  const ranks = signedRanks(differences, tolerance);
  const statistic = sum(ranks);
  if (statistic === 0) return { statistic, p: 1 };
  if (ranks.length <= MAX_EXACT) return { statistic, p: exactP(ranks.map(Math.abs), statistic) };
  return { statistic, p: normalTails(statistic / Math.sqrt(sum(ranks.map((rank) => rank * rank)))) };
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

function signedRanks(differences: readonly number[], tolerance: number): number[] {
  const sorted = differences.filter((difference) => difference !== 0).sort((a, b) => Math.abs(a) - Math.abs(b));
  const sizeAt = (position: number): number => Math.abs(sorted[position] ?? Infinity);
  let meanRank = 0;
  let tieEnd = 0;
  return sorted.map((difference, position) => {
    if (position === tieEnd) {
      while (sizeAt(tieEnd) - sizeAt(position) <= tolerance) tieEnd++;
      meanRank = (position + 1 + tieEnd) / 2;
    }
    return Math.sign(difference) * meanRank;
  });
}

function exactP(ranks: readonly number[], statistic: number): number {
  // `ways[s]` counts the subsets of ranks that add up to s / 2, since a shared rank may end in a half.
  const twiceSmallerSide = sum(ranks) - Math.abs(statistic);
  const ways = new Array<number>(twiceSmallerSide + 1).fill(0);
  ways[0] = 1;
  for (const rank of ranks) {
    for (let s = twiceSmallerSide; s >= 2 * rank; s--) ways[s] = (ways[s] ?? 0) + (ways[s - 2 * rank] ?? 0);
  }
  return Math.min(1, (2 * sum(ways)) / 2 ** ranks.length);
}
