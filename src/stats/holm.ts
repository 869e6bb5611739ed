/**
 * Holm's correction, for several tests of which any one can raise an alarm. The chance of a false alarm among
 * them all stays within the significance level, however the tests depend on each other.
 *
 * Of m values, the i-th smallest is multiplied by m − i + 1, raised to the adjusted value before it and capped
 * at 1. The result is in the order given.
 */
export function holm(ps: readonly number[]): number[] {
  const ascending = [...ps.entries()].sort(([, a], [, b]) => a - b);
  const adjusted = [...ps];
  let floor = 0;
  for (const [rank, [position, p]] of ascending.entries()) {
    floor = Math.min(1, Math.max(floor, (ps.length - rank) * p));
    adjusted[position] = floor;
  }
  return adjusted;
}
