/**
 * The values below which these shares of all values lie, interpolated between the two nearest as NumPy does by
 * default: at the position share × (n − 1) of the sorted values. Null with no values.
 */
export function percentiles(values: ArrayLike<number>, shares: number[]): (number | null)[] {
  const sorted = Float64Array.from(values).sort();
  return shares.map((share) => {
    const position = share * (sorted.length - 1);
    const [below, above] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
    return below === undefined || above === undefined ? null : below + (above - below) * (position % 1);
  });
}
