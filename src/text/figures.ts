export type Unit = 'ms' | 'usd';

export interface FigureOptions {
  unit?: Unit;
  /** What the figure is held against, such as a score's threshold. Rounding never reaches or crosses it. Default 1. */
  threshold?: number;
}

const DIGITS = 3;
const GATE_DIGITS = 6;
/** Enough to tell any two numbers apart. */
const MAX_DIGITS = 17;
const SMALLEST_PLAIN = 1e-6;

/** A figure for people, as in `0.857`, `0.0004`, `0.9996`, `235 ms`, `1.5 s` or `$0.42`. An unknown one is a dash. */
export function formatFigure(value: number | null | undefined, { unit, threshold }: FigureOptions = {}): string {
  if (value === null || value === undefined) return '–';
  if (value < 0) return `-${formatFigure(-value, { unit, threshold: threshold && -threshold })}`;
  if (unit === 'usd') return `$${digitsOf(value, threshold, 2)}`;
  if (unit === undefined) return digitsOf(value, threshold ?? 1);
  return value < 1000
    ? `${digitsOf(value, threshold)} ms`
    : `${digitsOf(value / 1000, threshold && threshold / 1000)} s`;
}

/** Like {@link formatFigure}, with its sign. */
export const formatChange = (change: number, options?: FigureOptions): string =>
  `${change > 0 ? '+' : ''}${formatFigure(change, options)}`;

/** A share with the digits that it has as a figure, so 0.917 is `91.7%`. Rounding never reaches 100% or its gate. */
export function formatShare(share: number, gate = 1): string {
  // A gate such as 2/3 has no last digit.
  const rounded = share === gate ? roundWithin(share, GATE_DIGITS, [1]) : roundWithin(share, DIGITS, [gate, 1]);
  return `${Number((rounded * 100).toPrecision(15))}%`;
}

export const formatGate = (gate: number): string => formatShare(gate, gate);

/** Rounds to so many significant digits, and as many more as keep it on its side of each bound. */
function roundWithin(size: number, least: number, bounds: number[]): number {
  for (let digits = least; digits < MAX_DIGITS; digits++) {
    const rounded = Number(size.toPrecision(digits));
    if (bounds.every((bound) => Math.sign(rounded - bound) === Math.sign(size - bound))) return rounded;
  }
  return size;
}

/** Three significant digits, but all of the whole part, and as many more as keep it on its side of the threshold. */
function digitsOf(size: number, threshold: number | undefined, minDecimals = 0): string {
  const wholeDigits = Math.floor(Math.log10(size)) + 1;
  const rounded = roundWithin(
    size,
    Math.max(DIGITS, wholeDigits + minDecimals),
    threshold === undefined ? [] : [threshold],
  );
  if (rounded > 0 && rounded < SMALLEST_PLAIN) return rounded.toExponential();
  // Given options, `toLocaleString` makes a new formatter each time, which would be a third of a report's time.
  const whole = Math.trunc(rounded).toLocaleString('en-US');
  const [, decimals = ''] = Number.isInteger(rounded) ? [] : String(rounded).split('.');
  return [whole, decimals.padEnd(minDecimals, '0')].filter((part) => part !== '').join('.');
}

const UNITS = new Map<string, Unit>([
  ['latency', 'ms'],
  ['cost', 'usd'],
]);

/** How to show the figures of a scorer. The metrics named `latency` and `cost` have units. */
export function figuresOf({
  name,
  kind,
  threshold,
  maxMean,
}: {
  name: string;
  kind?: string;
  threshold?: number;
  maxMean?: number;
}): FigureOptions {
  return kind === 'metric' ? { unit: UNITS.get(name), threshold: maxMean } : { threshold };
}
