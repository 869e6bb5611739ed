import { fairCoinTail } from './distributions';

/**
 * The two-sided p of the exact McNemar test, for paired scores that are all 0 or 1. With no real change, a pair
 * that flipped is as likely to go up as down, so p = 2 × P(X ≤ min(higher, lower)) for
 * X ~ Binomial(higher + lower, ½), and at most 1. Pairs that agree carry no information.
 */
export function mcnemar(higher: number, lower: number): number {
  if (Math.abs(higher - lower) <= 1) return 1;
  return 2 * fairCoinTail(Math.min(higher, lower), higher + lower);
}
