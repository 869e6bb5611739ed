/** An exact number: floats would make neighbouring long integers equal. The denominator is never negative. */
export interface Ratio {
  numerator: bigint;
  denominator: bigint;
}

export const whole = (value: number | bigint): Ratio => ({ numerator: BigInt(value), denominator: 1n });

export const times = (a: Ratio, b: Ratio): Ratio => ({
  numerator: a.numerator * b.numerator,
  denominator: a.denominator * b.denominator,
});

export const plus = (a: Ratio, b: Ratio): Ratio => ({
  numerator: a.numerator * b.denominator + b.numerator * a.denominator,
  denominator: a.denominator * b.denominator,
});

/** For a base that is not negative. */
export function power({ numerator, denominator }: Ratio, exponent: number): Ratio {
  const size = BigInt(Math.abs(exponent));
  const [upper, lower] = exponent < 0 ? [denominator, numerator] : [numerator, denominator];
  return { numerator: upper ** size, denominator: lower ** size };
}

/** Reads digits with this decimal separator. Any other mark only groups them. */
export function decimal(digits: string, separator: string): Ratio {
  const [units = '', decimals = ''] = digits.split(separator).map((part) => part.replace(/\D/g, ''));
  return times(whole(BigInt(units + decimals)), power(whole(10), -decimals.length));
}

/** |a − b| ≤ tolerance, with all three multiplied out. */
export function isWithin(a: Ratio, b: Ratio, tolerance: Ratio): boolean {
  const { numerator: gap, denominator } = plus(a, times(b, whole(-1)));
  return (gap < 0n ? -gap : gap) * tolerance.denominator <= tolerance.numerator * denominator;
}
