import type { RowCounts } from '../../steps/summary';
import { formatCount } from '../../text/text';
import { countsText, formatFigure, plural, STATUSES } from '../wording';

/** Positions across are percentages, so a chart fills its card without stretching its text. */
export const percent = (share: number): string => `${(share * 100).toFixed(2)}%`;

export const StatusBar = ({ rows }: { rows: RowCounts }) => (
  <div class="split" role="img" aria-label={countsText(rows)}>
    {STATUSES.filter((status) => rows[status] > 0).map((status) => (
      <span class={status} style={`flex:${rows[status]}`} />
    ))}
  </div>
);

interface Bin {
  label: string;
  count: number;
  passed: number;
}

const MAX_BINS = 20;
const BAR_HEIGHT = 52;

function binsOf(values: Float64Array, [low, high]: [number, number], threshold: number): Bin[] {
  const span = high - low;
  // Whole numbers, and the tenths that judges favour, get a bar each, where ranges would leave false gaps.
  const isMultiple = (value: number, of: number): boolean => Math.abs(value / of - Math.round(value / of)) < 1e-9;
  const step =
    span === 0 ? 1 : [1, 0.1].find((of) => span / of < MAX_BINS && values.every((value) => isMultiple(value, of)));
  const size = step === undefined ? MAX_BINS : Math.round(span / step) + 1;
  const width = step ?? span / size;
  const edge = (position: number): string => formatFigure(low + width * position);
  const bins = Array.from({ length: size }, (_, position) => ({
    label: step === undefined ? `${edge(position)} to ${edge(position + 1)}` : edge(position),
    count: 0,
    passed: 0,
  }));
  for (const value of values) {
    const position = Math.floor((value - low) / width + 1e-6);
    const bin = bins[Math.min(position, size - 1)];
    if (bin === undefined) continue;
    bin.count++;
    if (value >= threshold) bin.passed++;
  }
  return bins;
}

/** @param threshold Colours a scorer's bars by whether their rows pass. A metric has none, and spans its own range. */
export function Histogram({ values, threshold }: { values: Float64Array; threshold?: number }) {
  if (values.length === 0) return <p class="empty">No scores</p>;
  const range: [number, number] =
    threshold === undefined
      ? [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))]
      : [0, 1];
  const bins = binsOf(values, range, threshold ?? Infinity);
  const tallest = Math.max(...bins.map(({ count }) => count));
  const described = bins
    .filter(({ count }) => count > 0)
    .map(({ label, count }) => `${label}: ${plural(count, 'row')}`);
  const base = BAR_HEIGHT + 14;
  const isFew = bins.length <= 6;
  const width = isFew ? Math.min(0.6 / bins.length, 0.3) : 0.86 / bins.length;

  const bars = bins.map(({ label, count, passed }, position) => {
    const middle = (position + 0.5) / bins.length;
    const height = count === 0 ? 0 : Math.max(2, (count / tallest) * BAR_HEIGHT);
    const part = (tone: string, from: number, share: number) =>
      share > 0 && (
        <rect
          class={`fill ${tone}`}
          x={percent(middle - width / 2)}
          width={percent(width)}
          y={(base - height + from * height).toFixed(1)}
          height={(share * height).toFixed(1)}
          rx="1.5"
        />
      );
    return (
      <g>
        <title>{`${label}: ${plural(count, 'row')}`}</title>
        {part('passed', 0, passed / count)}
        {part(threshold === undefined ? 'open' : 'failed', passed / count, 1 - passed / count)}
        {isFew && <Label at={middle} y={base - height - 4} text={formatCount(count)} />}
        {isFew && <Label at={middle} y={base + 14} text={label} />}
      </g>
    );
  });
  return (
    <svg class="chart" width="100%" height={base + 16} role="img" aria-label={`Distribution. ${described.join('; ')}`}>
      <line class="axis" x1="0" x2="100%" y1={base + 0.5} y2={base + 0.5} />
      {bars}
      {!isFew && range.map((bound, at) => <Label at={at} y={base + 14} text={formatFigure(bound)} />)}
    </svg>
  );
}

export const Label = ({ at, y, text }: { at: number; y: number; text: string }) => (
  <text x={percent(at)} y={y.toFixed(1)} text-anchor={at === 0 ? 'start' : at === 1 ? 'end' : 'middle'}>
    {text}
  </text>
);

interface DeltaProps {
  delta: number;
  interval: [number, number] | null;
  /** The change at either edge. */
  scale: number;
  tone: string;
}

/** A change and its interval against zero. The figures stand beside it, so it is hidden from screen readers. */
export function DeltaPlot({ delta, interval, scale, tone }: DeltaProps) {
  const at = (value: number): string => percent(0.5 + (scale === 0 ? 0 : value / scale / 2));
  return (
    <svg class={tone} width="96" height="18" aria-hidden="true">
      <line class="zero" x1="50%" x2="50%" y1="0" y2="18" />
      {interval && <line class="stroke" x1={at(interval[0])} x2={at(interval[1])} y1="9" y2="9" />}
      <circle class="fill" cx={at(delta)} cy="9" r="3.5" />
    </svg>
  );
}

/** A score's mean and its interval, from 0 to 1. The figures stand beside it, so it is hidden from screen readers. */
export const MeanPlot = ({ mean, interval }: { mean: number; interval: [number, number] | null }) => (
  <svg width="96" height="18" aria-hidden="true">
    <line class="axis" x1="0" x2="100%" y1="9" y2="9" />
    {interval && <line class="stroke" x1={percent(interval[0])} x2={percent(interval[1])} y1="9" y2="9" />}
    <circle class="fill" cx={percent(mean)} cy="9" r="3.5" />
  </svg>
);
