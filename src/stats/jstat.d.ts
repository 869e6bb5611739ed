/** The part of jStat that is used here. It ships no types. */
declare module 'jstat' {
  export const studentt: { inv(probability: number, degreesOfFreedom: number): number };
  export const normal: { cdf(x: number, mean: number, standardDeviation: number): number };
  export const binomial: { cdf(successes: number, trials: number, probability: number): number };
  export function ibeta(x: number, a: number, b: number): number;
  export function gammaln(x: number): number;
}
