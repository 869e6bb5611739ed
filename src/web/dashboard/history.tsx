import type { FigureOptions } from '../../common/figures';
import { oneLine } from '../../common/text';
import { Label, percent } from '../../report/html/charts';
import { figuresOf, formatFigure, formatTime, plural } from '../../report/wording';
import { scorersAtFault } from '../../runs/verdict';
import { links } from './links';
import type { ListedRun } from './run-table';

const HEIGHT = 84;

export const HISTORY_STYLES = `
.history { grid-template-columns: repeat(auto-fill, minmax(min(300px, 100%), 1fr)); }
.history .chart { padding: 4px 0 0 52px; }
.history a rect { fill: transparent; }
.history a:hover rect { fill: var(--accent); opacity: 0.1; }
.history .interval { stroke: var(--tone, var(--accent)); stroke-width: 5; opacity: 0.18; stroke-linecap: round; }
.history .stroke { stroke-width: 1.5; }
`;

interface Point {
  value: number;
  interval?: [number, number] | null;
  isMiss?: boolean;
}

interface Series {
  name: string;
  note: string;
  figures: FigureOptions;
  /** Whether values lie between 0 and 1. */
  isShare: boolean;
  /** Gives nothing for a run in which the figure is unknown. */
  pointOf: (run: ListedRun) => Point | undefined;
}

function scorerSeries({ record }: ListedRun): Series[] {
  return record.spec.config.scorers.map(({ name, kind, version }) => ({
    name,
    note: 'mean and 95% interval',
    figures: figuresOf({ name, kind }),
    isShare: kind !== 'metric',
    pointOf({ record, summary }) {
      // Another version measures something else, and would show as a jump in quality.
      const isSame = record.spec.config.scorers.some((other) => other.name === name && other.version === version);
      const { mean = null, ci95 } = summary.scorers.find((scorer) => scorer.name === name) ?? {};
      if (!isSame || mean === null) return undefined;
      return { value: mean, interval: ci95, isMiss: scorersAtFault(summary).includes(name) };
    },
  }));
}

/**
 * A chart for each scorer of the latest run, over the runs that completed.
 *
 * @param runs Newest first.
 */
export function History({ runs }: { runs: ListedRun[] }) {
  const completed = runs.filter(({ record }) => record.status === 'completed').toReversed();
  const latest = completed.at(-1);
  if (latest === undefined || completed.length < 2) return null;
  const charts = scorerSeries(latest).filter(({ pointOf }) => completed.some((run) => pointOf(run) !== undefined));
  return charts.length === 0 ? null : (
    <section id="history">
      <h2>
        History <span class="muted">of {plural(completed.length, 'completed run')}</span>
      </h2>
      <div class="grid history">
        {charts.map((series) => (
          <Chart series={series} runs={completed} />
        ))}
      </div>
    </section>
  );
}

/** Runs stand evenly apart, since people make them in bursts. */
function Chart({ series: { name, note, figures, isShare, pointOf }, runs }: { series: Series; runs: ListedRun[] }) {
  const points = runs.map(pointOf);
  const values = points.flatMap((point) => point?.value ?? []);
  const low = Math.min(0, ...values);
  const high = isShare ? 1 : Math.max(0, ...values) || Number(low === 0);
  const across = (position: number): string => percent((position + 0.5) / runs.length);
  const down = (value: number): string =>
    ((HEIGHT * (high - Math.min(Math.max(value, low), high))) / (high - low)).toFixed(1);
  const format = (value?: number): string => formatFigure(value, figures);

  const lines = points.map((point, position) => {
    const before = points[position - 1];
    const ends = point && before && { y1: down(before.value), y2: down(point.value) };
    return ends && <line class="stroke" x1={across(position - 1)} x2={across(position)} {...ends} />;
  });
  const dots = runs.map(({ record }, position) => {
    const point = points[position];
    if (point === undefined) return null;
    const { value, interval, isMiss } = point;
    const x = across(position);
    return (
      <a href={links.run(record.id)} class={isMiss ? 'bad' : undefined} tabindex={-1}>
        <title>{`${oneLine(record.id, 60)}: ${format(value)}${isMiss ? ', missed' : ''}`}</title>
        <rect x={percent(position / runs.length)} width={percent(1 / runs.length)} y="-6" height={HEIGHT + 12} />
        {interval && <line class="interval" x1={x} x2={x} y1={down(interval[0])} y2={down(interval[1])} />}
        <circle class="fill" cx={x} cy={down(value)} r={runs.length > 25 ? 2.5 : 3.5} />
      </a>
    );
  });
  const timeOf = (run?: ListedRun) => run && formatTime(run.record.createdAt).slice(5, 16);

  return (
    <section class="card padded">
      <header>
        <h3>{name}</h3>
        <span class="muted small">{note}</span>
      </header>
      <p>
        <span class="figure">{format(points.at(-1)?.value)}</span> <span class="muted small">in the last of them</span>
      </p>
      <div class="chart">
        <svg width="100%" height={HEIGHT + 20} role="img" aria-label={`${name} by run. The table has the figures.`}>
          {[low, (low + high) / 2, high].map((value) => (
            <g>
              <line class="axis" x1="0" x2="100%" y1={down(value)} y2={down(value)} />
              <text x="-8" y={down(value)} dy="4" text-anchor="end">
                {format(value)}
              </text>
            </g>
          ))}
          {lines}
          {dots}
          <Label at={0} y={HEIGHT + 18} text={timeOf(runs[0]) ?? ''} />
          <Label at={1} y={HEIGHT + 18} text={timeOf(runs.at(-1)) ?? ''} />
        </svg>
      </div>
    </section>
  );
}
