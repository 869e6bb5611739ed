import { normalTails } from './distributions';

/** The exact distribution takes time in proportion to n³, which is a few milliseconds here. */
const MAX_EXACT = 200;

/**
 * Wilcoxon's signed-rank test, for paired values that are not all 0 or 1. Differences within `tolerance` of 0 are
 * dropped, the other n are ranked by size, and sizes that close to each other share their mean rank. The statistic is
 * T = Σ sign × rank, which is 0 on average if a difference is as likely to be positive as negative.
 *
 * Up to n = 200, the two-sided p is exact, also with ties: the share of the 2ⁿ choices of signs that give at least
 * |T|. Above that it is from z = T / √(Σ rank²), which allows for ties and has no continuity correction.
 */
export function wilcoxon(differences: Float64Array, tolerance = 0): { statistic: number; p: number } {
  let statistic = 0;
  let sumOfSquares = 0;
  const firstRanks: number[] = [];
  for (const rank of signedRanks(differences, tolerance)) {
    statistic += rank;
    sumOfSquares += rank * rank;
    if (firstRanks.length <= MAX_EXACT) firstRanks.push(Math.abs(rank));
  }
  if (statistic === 0) return { statistic, p: 1 };
  if (firstRanks.length <= MAX_EXACT) return { statistic, p: exactP(firstRanks, statistic) };
  return { statistic, p: normalTails(statistic / Math.sqrt(sumOfSquares)) };
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** From the smallest size up. Once sorted, the falls lie left of zero and the rises right, so it walks outwards. */
function* signedRanks(differences: Float64Array, tolerance: number): Iterable<number> {
  const sorted = differences.toSorted();
  const sizeAt = (position: number): number => Math.abs(sorted[position] ?? Infinity);
  let fall = sorted.findLastIndex((difference) => difference < -tolerance);
  let rise = sorted.findLastIndex((difference) => difference <= tolerance) + 1;
  let ranked = 0;
  while (fall >= 0 || rise < sorted.length) {
    const size = Math.min(sizeAt(fall), sizeAt(rise));
    let [falls, rises] = [0, 0];
    for (; sizeAt(fall) - size <= tolerance; fall--) falls++;
    for (; sizeAt(rise) - size <= tolerance; rise++) rises++;
    const ties = falls + rises;
    const meanRank = ranked + (ties + 1) / 2;
    for (let tie = 0; tie < ties; tie++) yield tie < falls ? -meanRank : meanRank;
    ranked += ties;
  }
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
