import { type MonitorWindow, resultOf } from '../../../analysis/window-result';
import { scorerFigures } from '../../../report/views/scorers';
import { figuresOf, formatFigure, formatGate, formatShare, plural } from '../../../report/wording';
import type { ScorerConfig } from '../../../runs/config';
import { scorersAtFault } from '../../../runs/verdict';
import { boundsOf } from '../../../runs/window';
import { unitOf } from '../../../runs/window-gates';
import type { RunSummary, ScorerSummary } from '../../../steps/summary';
import { formatAge } from '../../../text/duration';
import { Trend, type TrendPoint } from '../trend';

type Reading = Omit<TrendPoint, 'runId' | 'time'>;

interface ScorerTrendsProps {
  /** As the latest window has it. */
  scorer: ScorerConfig;
  /** The latest first. */
  windows: MonitorWindow[];
  times: [number, number];
  now: number;
}

/** A scorer's pass rate against its gate, or the mean of a metric or of a scorer that grades. */
export function ScorerTrend({ figure, ...props }: ScorerTrendsProps & { figure: 'passRate' | 'mean' }) {
  const { scorer, windows, times, now } = props;
  const { name, kind, version } = scorer;
  // Another version measures something else, and would show as a jump in quality.
  const isOutdated = ({ record }: MonitorWindow): boolean =>
    record.spec.config.scorers.some((other) => other.name === name && other.version !== version);
  const read = (window: MonitorWindow): Reading | undefined => {
    const found = summaryOf(name, window);
    if (found === undefined || found.mean === null || isOutdated(window)) return undefined;
    return figure === 'mean' ? { value: found.mean, interval: found.ci95 } : passRateOf(found, window.summary);
  };

  const closed = windows.filter(({ record }) => record.status !== 'running');
  const points = pointsOf(closed, read);
  const gate = figure === 'mean' ? undefined : (scorer.minPassRate ?? 1);
  const format = (value: number) =>
    figure === 'mean' ? formatFigure(value, figuresOf(scorer)) : formatShare(value, gate);
  const note = [
    figure === 'mean' ? 'mean' : 'pass rate',
    '95% band',
    gate !== undefined && `dashed gate at ${formatGate(gate)}`,
    windows.some(isOutdated) && `version ${version} only`,
  ];
  return (
    <Trend
      name={name}
      note={note.filter(Boolean).join(', ')}
      headline={<Headline name={name} latest={closed[0]} point={points.at(-1)} format={format} now={now} />}
      points={points}
      times={times}
      isShare={kind !== 'metric'}
      format={format}
      gate={gate}
    />
  );
}

const summaryOf = (name: string, window: MonitorWindow): ScorerSummary | undefined =>
  window.summary.scorers.find((scorer) => scorer.name === name);

/** Whether it has given scores between 0 and 1, so that its mean tells more than its pass rate does. */
export const isGraded = ({ name }: ScorerConfig, windows: MonitorWindow[]): boolean =>
  windows.some((window) => {
    const { mean = null, passRate = null, scored = 0, skipped = 0 } = summaryOf(name, window) ?? {};
    if (mean === null || passRate === null) return false;
    return Math.abs(mean * scored - passRate * (window.summary.rows.total - skipped)) > 1e-6;
  });

function passRateOf(scorer: ScorerSummary, summary: RunSummary): Reading | undefined {
  const { passRate, errors } = scorer;
  if (passRate === null) return undefined;
  return {
    value: passRate,
    interval: scorer.mean === passRate ? scorer.ci95 : undefined,
    isMiss: scorersAtFault(summary).includes(scorer.name),
    detail: `${scorerFigures(scorer, { rows: summary.rows }).passed} passed${errors > 0 ? `, ${plural(errors, 'error')}` : ''}`,
  };
}

/** Oldest first. The line breaks at a window with no figure, and at time that no window covers. */
function pointsOf(latestFirst: MonitorWindow[], read: (window: MonitorWindow) => Reading | undefined): TrendPoint[] {
  const points: TrendPoint[] = [];
  let knownUntil = -Infinity;
  for (const window of latestFirst.toReversed()) {
    const { from, to } = boundsOf(window.record);
    const reading = read(window);
    if (reading !== undefined)
      points.push({ ...reading, runId: window.record.id, time: to, afterBreak: from > knownUntil });
    knownUntil = reading === undefined ? -Infinity : to;
  }
  return points;
}

interface HeadlineProps {
  name: string;
  latest: MonitorWindow | undefined;
  /** The last that the chart has. */
  point: TrendPoint | undefined;
  format: (value: number) => string;
  now: number;
}

/** Only the last window's own figure is large. An older one is small, and each has its age. */
function Headline({ name, latest, point, format, now }: HeadlineProps) {
  const age = point && formatAge(now - point.time);
  if (point !== undefined && point.runId === latest?.record.id) {
    return (
      <>
        <span class={point.isMiss ? 'figure bad toned' : 'figure'}>{format(point.value)}</span>{' '}
        <span class="muted small">{[point.detail, age].filter(Boolean).join(', ')}</span>
      </>
    );
  }
  return (
    <>
      <span class="figure muted">–</span>{' '}
      <span class="muted small">
        {whyNoFigure(name, latest)}
        {point && ` It was ${format(point.value)}, ${age ?? ''}.`}
      </span>
    </>
  );
}

function whyNoFigure(name: string, latest: MonitorWindow | undefined): string {
  if (latest === undefined) return 'No window has ended.';
  const { outcome } = resultOf(latest.summary);
  const errors = summaryOf(name, latest)?.errors ?? 0;
  if (errors > 0) return `${plural(errors, 'error')} and no score in the last window.`;
  if (outcome === 'empty') return `No ${unitOf(latest.summary)}s in the last window.`;
  return outcome === 'failed' ? 'The last window failed.' : 'No score in the last window.';
}
