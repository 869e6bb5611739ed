import type { Child } from 'hono/jsx';
import { percent } from '../../report/html/charts';
import { formatTime } from '../../report/wording';
import { links } from './links';

export interface TrendPoint {
  runId: string;
  time: number;
  /** Where it lies across the chart, from 0 to 1. Default: by its time. */
  place?: number;
  value: number;
  interval?: [number, number] | null;
  /** Whether it misses its gate. */
  isMiss?: boolean;
  /** Set when nothing is known of the time before it, so that no line leads to it. */
  afterBreak?: boolean;
  /** Follows the value in its tooltip. */
  detail?: string;
}

type Times = [first: number, last: number];

interface ChartProps {
  name: string;
  /** Oldest first. */
  points: TrendPoint[];
  /** The first and last time on the axis. */
  times: Times;
  /** Whether values lie between 0 and 1. */
  isShare: boolean;
  format: (value: number) => string;
  /** The value that points should reach. */
  gate?: number;
}

interface TrendProps extends ChartProps {
  note: string;
  /** Stands above the chart. */
  headline: Child;
}

const HEIGHT = 110;
/** With more points than this, full dots would hide the line. */
const MAX_DOTS = 40;
/** The share of the chart's width, on either side of a point, in which a click still leads to it. */
const MAX_REACH = 0.04;
const MISS_REACH_PX = 12;

/** To a number that reads well on an axis. */
function roundUp(value: number): number {
  if (value === 0) return 0;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/** Where a time lies on an axis, from 0 to 1. */
export const placeOn = ([first, last]: Times, time: number): number =>
  last === first ? 0.5 : Math.min(Math.max((time - first) / (last - first), 0), 1);

/** A value over time, with its interval as a band. */
export function Trend({ note, headline, ...chart }: TrendProps) {
  return (
    <section class="card padded">
      <header>
        <h3>{chart.name}</h3>
        <span class="muted small">{note}</span>
      </header>
      <p>{headline}</p>
      <TimeFrame times={chart.times}>
        <Chart {...chart} />
      </TimeFrame>
    </section>
  );
}

/** Leaves room for a value axis at the left, and names the first and last time below. */
export const TimeFrame = ({ times, children }: { times: Times; children: Child }) => (
  <div class="chart" style="padding-left:48px">
    {children}
    <div class="muted" style="display:flex;justify-content:space-between;margin-top:6px;font-size:11px">
      {[...new Set(times)].map((time) => (
        <span>{formatTime(time).slice(0, 16)}</span>
      ))}
    </div>
  </div>
);

function Chart({ name, points, times, isShare, format, gate }: ChartProps) {
  // A run with two rows has an interval so wide that it would flatten the line, so the values set the scale.
  const values = points.map(({ value }) => value);
  const low = isShare ? 0 : 0 - roundUp(-Math.min(0, ...values));
  const high = isShare ? 1 : roundUp(Math.max(0, ...values) * 1.1) || Number(low === 0);
  const down = (value: number): string =>
    ((HEIGHT * (high - Math.min(Math.max(value, low), high))) / (high - low)).toFixed(1);
  const across = ({ place, time }: TrendPoint): number => place ?? placeOn(times, time);
  const path = (segment: TrendPoint[], valueOf: (point: TrendPoint) => number | undefined): string =>
    segment.map((point) => `${(across(point) * 1000).toFixed(1)},${down(valueOf(point) ?? point.value)}`).join(' ');

  const targets = points.map((point, position) => {
    const { runId, time, value, isMiss, detail } = point;
    const at = across(point);
    const reachTo = (other?: TrendPoint): number =>
      other === undefined ? MAX_REACH / 4 : Math.min(Math.abs(across(other) - at) / 2, MAX_REACH);
    const [left, right] = [reachTo(points[position - 1]), reachTo(points[position + 1])];
    const centre = { cx: percent(at), cy: down(value) };
    return (
      <a href={links.run(runId)} class={isMiss ? 'point bad' : 'point'} tabindex={-1}>
        <title>{`${formatTime(time)} UTC: ${format(value)}${detail ? `, ${detail}` : ''}`}</title>
        <rect x={percent(at - left)} width={percent(left + right)} height={HEIGHT} fill="transparent" />
        {isMiss && <circle {...centre} r={MISS_REACH_PX} fill="transparent" />}
        <circle class="fill" {...centre} r={isMiss ? 4.5 : points.length > MAX_DOTS ? 1.5 : 3.5} />
      </a>
    );
  });
  const isMissAt = (position: number): boolean => points[position]?.isMiss === true;

  return (
    <svg width="100%" height={HEIGHT} role="img" aria-label={`${name} over time. The table below has the figures.`}>
      {[low, (low + high) / 2, high].map((value) => (
        <g>
          <line class="axis" x1="0" x2="100%" y1={down(value)} y2={down(value)} />
          <text x="-8" y={down(value)} dy="4" text-anchor="end">
            {format(value)}
          </text>
        </g>
      ))}
      <svg width="100%" height={HEIGHT} viewBox={`0 0 1000 ${HEIGHT}`} preserveAspectRatio="none">
        {unbrokenSegments(points).map((segment) => {
          const upper = path(segment, ({ interval }) => interval?.[1]);
          const lower = path(segment.toReversed(), ({ interval }) => interval?.[0]);
          return (
            <>
              <polygon class="band" points={`${upper} ${lower}`} />
              <polyline
                class="stroke"
                vector-effect="non-scaling-stroke"
                points={path(segment, ({ value }) => value)}
              />
            </>
          );
        })}
      </svg>
      {gate !== undefined && (
        <line
          class="gate"
          stroke="var(--bad)"
          stroke-dasharray="5 4"
          x1="0"
          x2="100%"
          y1={down(gate)}
          y2={down(gate)}
        />
      )}
      {/* Misses come last, so that they lie above their neighbours. */}
      {targets.filter((_, position) => !isMissAt(position))}
      {targets.filter((_, position) => isMissAt(position))}
    </svg>
  );
}

function unbrokenSegments(points: TrendPoint[]): TrendPoint[][] {
  const segments: TrendPoint[][] = [];
  for (const point of points) {
    const current = point.afterBreak ? undefined : segments.at(-1);
    if (current === undefined) segments.push([point]);
    else current.push(point);
  }
  return segments;
}
