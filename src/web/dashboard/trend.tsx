import { Label, percent } from '../../report/html/charts';
import { formatTime } from '../../report/wording';
import { links } from './links';

export interface TrendPoint {
  runId: string;
  time: number;
  value: number;
  interval?: [number, number] | null;
}

interface TrendProps {
  name: string;
  /** Oldest first. */
  points: TrendPoint[];
  /** The first and last time on the axis. */
  times: [number, number];
  /** Whether values lie between 0 and 1. */
  isShare: boolean;
  format: (value: number) => string;
  note: string;
}

const HEIGHT = 110;
/** With more points than this, dots would hide the line. */
const MAX_DOTS = 60;

/** To a number that reads well on an axis. */
function roundUp(value: number): number {
  if (value === 0) return 0;
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 6, 8].find((step) => step * unit >= value) ?? 10);
}

/** A value over time, with its interval as a band. */
export function Trend({ name, points, times: [first, last], isShare, format, note }: TrendProps) {
  // A window with two traces has an interval so wide that it would flatten the line, so the means set the scale.
  const values = points.map(({ value }) => value);
  const low = isShare ? 0 : 0 - roundUp(-Math.min(0, ...values));
  const high = isShare ? 1 : roundUp(Math.max(0, ...values) * 1.1) || Number(low === 0);
  const across = (time: number): number => (last === first ? 0.5 : (time - first) / (last - first));
  const down = (value: number): number => (HEIGHT * (high - Math.min(Math.max(value, low), high))) / (high - low);
  const path = (pairs: [time: number, value: number][]): string =>
    pairs.map(([time, value]) => `${(across(time) * 1000).toFixed(1)},${down(value).toFixed(1)}`).join(' ');
  const edge = (side: 0 | 1) =>
    points.map(({ time, value, interval }): [number, number] => [time, interval?.[side] ?? value]);
  const latest = points.at(-1);

  return (
    <section class="card padded">
      <header>
        <h3>{name}</h3>
        <span class="muted small">{note}</span>
      </header>
      <p>
        <span class="figure">{latest ? format(latest.value) : '–'}</span>{' '}
        <span class="muted small">{latest ? 'latest' : 'no scores yet'}</span>
      </p>
      <div class="chart" style="padding-left:48px">
        <svg
          width="100%"
          height={HEIGHT + 20}
          role="img"
          aria-label={`${name} over time. The table of runs has the figures.`}
        >
          {[low, (low + high) / 2, high].map((value) => (
            <g>
              <line class="axis" x1="0" x2="100%" y1={down(value)} y2={down(value)} />
              <text x="-8" y={down(value) + 4} text-anchor="end">
                {format(value)}
              </text>
            </g>
          ))}
          <svg width="100%" height={HEIGHT} viewBox={`0 0 1000 ${HEIGHT}`} preserveAspectRatio="none">
            <polygon class="band" points={path([...edge(1), ...edge(0).reverse()])} />
            <polyline
              class="stroke"
              vector-effect="non-scaling-stroke"
              points={path(points.map(({ time, value }) => [time, value]))}
            />
          </svg>
          {points.map(({ runId, time, value }) => (
            <a href={links.run(runId)} tabindex={-1}>
              <circle
                class="fill"
                cx={percent(across(time))}
                cy={down(value).toFixed(1)}
                r={points.length > MAX_DOTS ? 1.5 : 3}
              >
                <title>{`${formatTime(time)} UTC: ${format(value)}`}</title>
              </circle>
            </a>
          ))}
          {[...new Set([first, last])].map((time) => (
            <Label at={across(time)} y={HEIGHT + 18} text={formatTime(time).slice(0, 16)} />
          ))}
        </svg>
      </div>
    </section>
  );
}
