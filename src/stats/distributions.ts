import jStat from 'jstat';

// jStat's `cdf` functions keep a fixed number of decimals, so they round a far tail to 0. Its incomplete
// beta function keeps the digits there, but does not converge near the centre of a large sample.

export const tQuantile = (probability: number, degreesOfFreedom: number): number =>
  jStat.studentt.inv(probability, degreesOfFreedom);

/** The chance of at most `heads` in `tosses` of a fair coin. */
export function fairCoinTail(heads: number, tosses: number): number {
  const tail = jStat.binomial.cdf(heads, tosses, 0.5);
  return tail > 0.1 ? tail : jStat.ibeta(0.5, tosses - heads, heads + 1);
}

/** The chance that a standard normal value is at least `z` away from 0, on either side. */
export function normalTails(z: number): number {
  const tails = 2 * jStat.normal.cdf(-Math.abs(z), 0, 1);
  // Student's t with this many degrees of freedom stands in for the normal distribution.
  const many = 1e9;
  return tails > 1e-10 ? tails : jStat.ibeta(many / (many + z * z), many / 2, 0.5);
}
