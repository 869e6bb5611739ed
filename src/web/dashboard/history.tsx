import { formatUsd, wholeCost } from '../../report/cost-wording';
import { figuresOf, formatFigure, plural } from '../../report/wording';
import type { ScorerConfig } from '../../runs/config';
import { scorersAtFault } from '../../runs/verdict';
import { oneLine } from '../../text/text';
import { traitsOf } from './compare-form';
import type { ListedRun } from './run-table';
import { Trend, type TrendPoint } from './trend';

interface Series {
  name: string;
  note: string;
  format: (value: number | undefined) => string;
  /** Whether values lie between 0 and 1. */
  isShare: boolean;
  /** Gives nothing for a run in which the figure is unknown. */
  read: (run: ListedRun) => Pick<TrendPoint, 'value' | 'interval' | 'isMiss'> | undefined;
}

const seriesOf = ({ name, kind, version }: ScorerConfig): Series => ({
  name,
  note: 'mean, 95% band',
  format: (value) => formatFigure(value, figuresOf({ name, kind })),
  isShare: kind !== 'metric',
  read({ record, summary }) {
    // Another version measures something else, and would show as a jump in quality.
    const isSame = record.spec.config.scorers.some((other) => other.name === name && other.version === version);
    const { mean = null, ci95 } = summary.scorers.find((scorer) => scorer.name === name) ?? {};
    if (!isSame || mean === null) return undefined;
    return { value: mean, interval: ci95, isMiss: scorersAtFault(summary).includes(name) };
  },
});

const COST: Series = {
  name: 'Run cost',
  note: 'paid for all its calls',
  format: formatUsd,
  isShare: false,
  read({ summary }) {
    const value = wholeCost(summary);
    return value === undefined ? undefined : { value };
  },
};

/** Runs stand evenly apart, since people make them in bursts. */
function pointsOf({ read }: Series, runs: ListedRun[]): TrendPoint[] {
  const records = runs.map(({ record }) => record);
  const readings = runs.map(read);
  return runs.flatMap(({ record }, position) => {
    const reading = readings[position];
    if (reading === undefined) return [];
    return {
      ...reading,
      runId: record.id,
      time: record.createdAt,
      place: position / (runs.length - 1),
      afterBreak: readings[position - 1] === undefined,
      detail: oneLine([record.id, ...traitsOf(record, records)].join(', '), 160),
    };
  });
}

/**
 * A chart for each scorer of the latest run and one for the cost, over the runs that completed. Those of chosen rows
 * are left out, since a rerun of the failures alone would show as a fall, and so are those that stopped early.
 * A schedule's trend is of its own runs, with none of people's experiments between them.
 *
 * @param runs Newest first.
 */
export function History({ runs }: { runs: ListedRun[] }) {
  const whole = runs.filter(
    ({ record, summary }) => record.status === 'completed' && record.spec.choice === undefined && !summary.stoppedEarly,
  );
  const scheduled = whole.filter(({ record }) => record.spec.isScheduled);
  const isOfSchedule = scheduled.length > 1;
  const completed = (isOfSchedule ? scheduled : whole).toReversed();
  const [first, latest] = [completed[0], completed.at(-1)];
  if (first === undefined || latest === undefined || first === latest) return null;

  const charts = [...latest.record.spec.config.scorers.map(seriesOf), COST].flatMap((series) => {
    const points = pointsOf(series, completed);
    const headline = (
      <>
        <span class="figure">{series.format(series.read(latest)?.value)}</span>{' '}
        <span class="muted small">in the last of them</span>
      </>
    );
    const times: [number, number] = [first.record.createdAt, latest.record.createdAt];
    return points.length === 0 ? [] : [<Trend {...series} points={points} times={times} headline={headline} />];
  });
  return charts.length === 0 ? null : (
    <section id="history">
      <h2>
        History{' '}
        <span class="muted">of {plural(completed.length, isOfSchedule ? 'scheduled run' : 'completed run')}</span>
      </h2>
      <div class="grid medium">{charts}</div>
    </section>
  );
}
