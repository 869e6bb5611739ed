// Tests that may be checked after every draw: mixtures over a uniform prior, after Robbins (1970). Each gives a
// figure that, when the null hypothesis holds, ever falls to alpha with a chance of at most alpha.
import jStat from 'jstat';

/** The logarithm of C(n, k). It takes fractions, for rows of which only some trials pass. */
function logChoose(n: number, k: number): number {
  if (k < 0 || k > n) return -Infinity;
  return jStat.gammaln(n + 1) - jStat.gammaln(k + 1) - jStat.gammaln(n - k + 1);
}

/**
 * (t + 1) times the hypergeometric chance of `passes` in t `draws` from `size` rows of which `passing` pass.
 *
 * A row with several trials is one draw that counts as the share of them that pass. The test stays valid, because each
 * draw's factor is convex in that share.
 */
export function gateEvidence(passes: number, draws: number, size: number, passing: number): number {
  const ways = logChoose(passing, passes) + logChoose(size - passing, draws - passes);
  return (draws + 1) * Math.exp(ways - logChoose(size, draws));
}

/** (d + 1) times the chance that a fair coin gives `heads` in d `tosses`. */
export const coinEvidence = (heads: number, tosses: number): number =>
  (tosses + 1) * Math.exp(logChoose(tosses, heads) - tosses * Math.LN2);
