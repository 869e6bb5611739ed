export interface Scale {
  /** From 0 to 1. */
  shareOf(value: number): number;
  ticks: number[];
  isLogarithmic?: true;
}

/** Past this ratio of the largest value to the smallest, a linear scale would pile up the small ones. */
const LINEAR_RATIO = 8;
const MAX_TICKS = 6;

/** A scale of round steps that covers these values. */
export function linearScale(values: number[]): Scale {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const rough = (most - least || most || 1) / (MAX_TICKS - 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const last = Math.ceil(most / step - 1e-9) || 1;
  const first = Math.min(Math.floor(least / step + 1e-9), last - 1);
  return {
    shareOf: (value) => (value / step - first) / (last - first),
    ticks: Array.from({ length: last - first + 1 }, (_, position) =>
      Number(((first + position) * step).toPrecision(12)),
    ),
  };
}

/** For prices, which often differ by powers of ten. */
export function priceScale(values: number[]): Scale {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  if (least <= 0 || most / least <= LINEAR_RATIO) return linearScale([0, most]);
  const margin = Math.log10(most / least) / 12;
  const [low, high] = [Math.log10(least) - margin, Math.log10(most) + margin];
  const shareOf = (value: number): number => (Math.log10(value) - low) / (high - low);
  const powers = Array.from({ length: Math.ceil(high - low) + 1 }, (_, position) => 10 ** (Math.floor(low) + position));
  const ticksAt = (factors: number[]): number[] =>
    powers
      .flatMap((power) => factors.map((factor) => factor * power))
      .filter((tick) => shareOf(tick) >= 0 && shareOf(tick) <= 1);
  const ticks = [ticksAt([1, 2, 5]), ticksAt([1, 3])].find(({ length }) => length <= MAX_TICKS) ?? ticksAt([1]);
  return { shareOf, ticks, isLogarithmic: true };
}
